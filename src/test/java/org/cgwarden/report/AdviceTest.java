package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.report.SampleJob.job;
import static org.cgwarden.report.SampleJob.sample;

import org.cgwarden.model.Count;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Scheduler;
import org.cgwarden.model.Size;
import org.cgwarden.model.Usage;
import org.cgwarden.model.Verdict;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdviceTest {
    private static String advice(SampleJob job) {
        return String.join("\n", Advice.on(job.record()));
    }

    private static SampleJob wasteful() {
        return job("1").holding(8, "0-7").memoryLimit("4G", false);
    }

    @Test
    void aJobThatFitsGetsNone() {
        assertThat(advice(job("1"))).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        ",--slots 1,--memory 320M",
        "SLURM,--cpus-per-task=1,--mem=320M",
        "GRIDENGINE,no -pe,-l h_rss=",
        "LSF,-n 1,-n 1"
    })
    void speaksTheSchedulersLanguage(Scheduler scheduler, String slots, String memory) {
        SampleJob job = scheduler == null ? wasteful() : wasteful().from(scheduler, "1");
        assertThat(advice(job)).contains("asked for 8 slots and kept 0.9 CPUs busy", slots, memory);
    }

    @Test
    void memoryForEachSlotFitsTheSlotsThatAreAdvised() {
        SampleJob job = job("1").holding(8, "0-7")
                .limits(limits ->
                        limits.withMemory(new Limit<>(Size.parse("8G"), "the request", false), Size.parse("1G")));
        assertThat(advice(job)).contains("--slots 1", "--memory-per-slot 320M");
    }

    @Test
    void aJobThatLostAProcessAtItsLimitGetsNoFigure() {
        Usage.Memory cutShort =
                new Usage.Memory(Size.mebibytes(350), SampleJob.sample(340, 0, 5, 0), null, null, 3, 1L);

        assertThat(advice(job("1").memory(cutShort))).endsWith("the kernel killed a process: ask for more memory");
    }

    @Test
    void tooLittleEvidenceGivesNone() {
        assertThat(advice(wasteful().times("300ms", "1ms"))).isEmpty();
        assertThat(advice(wasteful().running())).isEmpty();
        assertThat(advice(wasteful().ended(Verdict.of(Reason.COMPLETED), 1))).isEmpty();
        assertThat(advice(wasteful().killed(Reason.HOST_OUT_OF_MEMORY))).isEmpty();
        assertThat(advice(wasteful().times("100s", null).memory(Usage.Memory.UNKNOWN)))
                .isEmpty();
    }

    @Test
    void slotsThatThreadsWantedAreNotIdle() {
        assertThat(advice(job("1").holding(8, "0-7").tasks(0, 8))).isEmpty();
    }

    @Test
    void aWholeCoreIsOneSlot() {
        assertThat(advice(job("1").holding(4, "0-7").times("100s", "200s"))).contains("--slots 1");
    }

    @Test
    void farMoreThreadsThanSlots() {
        assertThat(advice(job("1").tasks(0, 8))).contains("8 busy threads ran on 1 slot", "--slots 8");
        assertThat(advice(job("1").tasks(0, 2))).isEmpty();
    }

    @Test
    void closeToTheLimit() {
        assertThat(advice(job("1").memory(340, sample(300, 35, 0, 0))))
                .contains("335 MiB, close to its 350 MiB", "--memory-per-slot 440M");
        assertThat(advice(job("1").memory(340, sample(335, 0, 0, 0)).memoryLimit("350M", true)))
                .doesNotContain("ask for");
    }

    @Test
    void aPeakOfFileCacheNeverAsksForMore() {
        SampleJob job = job("1").memory(350, sample(100, 0, 245, 0));
        assertThat(advice(job)).isEmpty();
        assertThat(JobReport.text(job.record())).contains("the peak is mostly file cache");
    }

    @Test
    void aPeakThatNoSampleExplainsGivesNone() {
        SampleJob job = job("1").memory(350, sample(5, 0, 0, 0));
        assertThat(advice(job)).isEmpty();
        assertThat(JobReport.text(job.record())).doesNotContain("mostly file cache");
    }

    @Test
    void refusedForks() {
        SampleJob job = job("1").tasks(3, 1)
                .limits(limits -> limits.withPids(new Limit<>(new Count(10), "the request", false)));
        assertThat(advice(job)).contains("refused 3 forks", "limit of 10", "--pids");
    }
}

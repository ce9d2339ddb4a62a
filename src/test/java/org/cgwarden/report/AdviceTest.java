package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.report.SampleJob.sample;

import com.google.common.base.Joiner;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.cgwarden.model.Count;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.Programs;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdviceTest {
    /** One whose processes were looked at. */
    private static SampleJob job(String id) {
        return SampleJob.job(id).insight(seen -> seen.with(Footprint.NOTHING));
    }

    private static String advice(SampleJob job) {
        return Joiner.on("\n").join(Advice.on(job.record()));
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
        "PBS,ncpus=1,mem=320MB",
        "GRIDENGINE,ask for 1 slot,-l h_rss=320M",
        "LSF,-n 1,-n 1"
    })
    void speaksTheSchedulersLanguage(Scheduler scheduler, String slots, String memory) {
        SampleJob job = scheduler == null ? wasteful() : wasteful().from(scheduler, "1");
        assertThat(advice(job))
                .contains(
                        "asked for 8 " + (scheduler == Scheduler.SLURM ? "CPUs" : "slots") + " and kept 0.9 CPUs busy",
                        slots,
                        memory);
    }

    @Test
    void pbsTakesOneRangeOfTasksAndNoSingleOne() {
        assertThat(Dialect.PBS.askForTasks(new TreeSet<>(List.of(0L, 230L, 231L, 232L))))
                .isEqualTo("-J 0-1:2, then -J 230-232");
    }

    @Test
    void memoryForEachSlotFitsTheSlotsThatAreAdvised() {
        SampleJob job = job("1").holding(8, "0-7")
                .limits(limits ->
                        limits.withMemory(new Limit<>(Size.parse("8G"), Source.REQUEST, false, Size.parse("1G"))));
        assertThat(advice(job)).contains("--slots 1", "--memory-per-slot 320M");
    }

    @Test
    void aJobThatLostAProcessAtItsLimitIsToldToTryTwiceThat() {
        Usage.Memory cutShort =
                new Usage.Memory(Size.mebibytes(350), null, null, SampleJob.sample(340, 0, 5, 0), null, null, 3, 1L);

        assertThat(advice(job("1").memory(cutShort))).endsWith("ask for more memory (--memory-per-slot 700M)");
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
    void aMomentOfManyThreadsAsksForNoMoreSlots() {
        assertThat(advice(crowded("46s", null))).doesNotContain("threads");
        assertThat(advice(crowded("46s", "40s"))).doesNotContain("threads");
        assertThat(advice(crowded("100s", "2s"))).doesNotContain("threads");
    }

    @Test
    void threadsThatWaitOrSpreadOverOtherCpusAreTooMany() {
        assertThat(advice(crowded("100s", "90s"))).contains("3 busy threads ran on 1 slot");
        assertThat(advice(crowded("40s", "99s"))).contains("3 busy threads ran on 1 slot");
        assertThat(advice(crowded("290s", "0s"))).contains("3 busy threads ran on 1 slot");
    }

    /** A job of 100 s on one slot, which had three busy threads at some time. */
    private static SampleJob crowded(String cpuTime, @Nullable String waited) {
        WaitCounters waits =
                new WaitCounters(null, null, null, null, waited == null ? null : Span.parse(waited), Span.ZERO);
        return job("1").tasks(0, 3).times("100s", cpuTime).insight(seen -> seen.with(waits, null, null));
    }

    @Test
    void aJobThatFitsIsNeverToldToGrow() {
        assertThat(advice(job("1").memory(340, sample(300, 35, 0, 0))))
                .isEqualTo("the job held 335 MiB, close to its 350 MiB: a run with more data may need more memory");
        assertThat(advice(job("1").memory(340, sample(335, 0, 0, 0)).runs(KnownProgram.SORT)))
                .endsWith("sort takes nearly all that it is given, and needs no more");
    }

    @Test
    void aPeakOfFileCacheNeverAsksForMore() {
        SampleJob job = job("1").memory(350, sample(100, 0, 245, 0));
        assertThat(advice(job)).isEmpty();
        assertThat(JobReport.text(job.record())).contains("the peak is mostly file cache");
    }

    @Test
    void whatThePeakLeavesOutIsCountedOrLeavesDoubt() {
        Size files = Size.mebibytes(200);
        assertThat(advice(wasteful().insight(seen -> seen.with(new Footprint(files, Size.ZERO, false)))))
                .contains("--memory 700M");
        assertThat(advice(wasteful().insight(seen -> seen.with(new Footprint(Size.ZERO, Size.ZERO, true)))))
                .contains("--memory 1300M");
        assertThat(advice(wasteful().insight(seen -> seen.with(WaitCounters.UNKNOWN, null, files))))
                .contains("--memory 700M");
        assertThat(advice(wasteful().insight(seen -> seen.with(new Footprint(Size.ZERO, files, false)))))
                .doesNotContain("memory");
        assertThat(advice(wasteful().insight(seen -> Insight.NONE))).doesNotContain("memory");
        assertThat(advice(
                        wasteful().memory(new Usage.Memory(null, null, null, sample(9, 0, 0, 0), null, null, 99, 0L))))
                .doesNotContain("memory");
    }

    @Test
    void fileCacheDoesNotHideWhatAJobNeeds() {
        JobRecord job = job("1").memoryLimit("1G", false).needing(16, 1024).record();

        assertThat(job.message())
                .contains("memory  16 MiB at peak without cache, 2% of 1 GiB")
                .endsWith("ask for less: --memory 40M");
        assertThat(JobReport.text(job))
                .contains(
                        "  2%  16 MiB",
                        "peak 1 GiB: 16 MiB program, 0 B shared, 1008 MiB file cache", "mostly file cache");
        assertThat(new MemoryUse(job).needed()).isEqualTo(Size.mebibytes(16));
    }

    @Test
    void thePartsOfAPeakAddUp() {
        Usage.Memory memory = new Usage.Memory(
                Size.mebibytes(350), Size.mebibytes(200), Size.mebibytes(96), sample(4, 1, 2, 0), null, null, 3, 0L);

        assertThat(new MemoryUse(job("1").memory(memory).record()).parts())
                .hasToString(
                        "4 MiB program, 1 MiB shared, 150 MiB file cache, 96 MiB kernel, and 99 MiB that no sample saw");
    }

    @Test
    void aProgramThatSplitsItsLimitKeepsAShareForEachWorker() {
        SampleJob dask =
                job("1").holding(2, "0-1").tasks(0, 2).memoryLimit("4G", false).needing(800, 800);
        assertThat(advice(dask)).contains("--memory 1300M");
        assertThat(advice(dask.runs(KnownProgram.DASK))).contains("--memory 2500M");
        assertThat(advice(dask.holding(2, null))).isEmpty();
    }

    @Test
    void suchAProgramKeepsThoseSharesUntilItHasRunOnFewerCpus() {
        SampleJob dask = job("1").memoryLimit("4G", false).needing(800, 800).runs(KnownProgram.DASK);

        // Its owner may follow only the advice on memory.
        assertThat(advice(dask.holding(2, "0-1").tasks(0, 1))).contains("--slots 1", "--memory 2500M");
        assertThat(advice(dask.holding(1, "0").tasks(0, 1))).contains("--memory 1300M");
    }

    @Test
    void javaKeepsRoomForTheHeapThatItWasAllowed() {
        assertThat(advice(job("1").memoryLimit("8G", false)
                        .needing(100, 100)
                        .insight(seen -> seen.with(new Programs(Set.of(KnownProgram.JAVA), Size.mebibytes(900))))))
                .contains("--memory 1800M");
    }

    @Test
    void javaThatMayHaveRunOutOfHeapIsToldWhatLimitsThat() {
        SampleJob java = job("1").memoryLimit("1G", false).needing(270, 270).runs(KnownProgram.JAVA);
        assertThat(advice(java)).doesNotContain("heap");
        assertThat(advice(java.ended(Verdict.of(Reason.COMPLETED), 1)))
                .contains("256 MiB here. If it ran out of heap", "MaxRAMPercentage");
        assertThat(advice(java.needing(60, 60))).isEmpty();
    }

    @Test
    void aScriptThatWasCutShortIsNotToldToWait() {
        SampleJob job = wasteful().tasks(new Usage.Tasks(0L, 1, null, 1));

        assertThat(advice(job.ended(Verdict.of(Reason.ENDED_BY_SCHEDULER), 143)))
                .isEmpty();
        assertThat(advice(job.running())).doesNotContain("wait");
    }

    @Test
    void workThatWasStillRunningIsNamedAndSavesNothing() {
        assertThat(advice(wasteful().tasks(new Usage.Tasks(0L, 1, null, 2))))
                .isEqualTo(
                        "2 processes were still running when the script ended, and were ended with it: end the script with \"wait\"");
    }

    @Test
    void threadsThatArePinnedToFewerCpusAreTheCause() {
        SampleJob pinned = job("1").holding(2, "0-1").tasks(new Usage.Tasks(0L, 2, 1, null));
        assertThat(pinned.record().message())
                .contains("slow    2 busy threads were pinned to 1 of its 2 CPUs", "taskset");
        assertThat(pinned.tasks(new Usage.Tasks(0L, 2, 2, null)).record().message())
                .doesNotContain("pinned");
    }

    @Test
    void aSuspensionIsNotWaiting() {
        SampleJob job = job("1").times("11s", "2.9s")
                .insight(seen -> seen.with(
                        new WaitCounters(null, null, null, null, Span.seconds(8), Span.seconds(8)), null, null));
        assertThat(job.record().message()).contains("waiting");
        assertThat(job.suspended("8s", false).record().message()).doesNotContain("waiting");
    }

    @Test
    void aSavingAlwaysHasItsConditionWhileTheOutcomeIsUnknown() {
        SampleJob job = wasteful().tasks(3, 1);
        assertThat(OwnerText.message(job.running().record(), Verdict.of(Reason.COMPLETED)))
                .contains("refused 3 forks", "if it went well, ask for less: --slots 1 --memory 320M")
                .doesNotContain("paste");
        assertThat(JobReport.text(job.times("20m", "18m").record())).contains("if it goes on so, the job used");
        assertThat(JobReport.text(job.ended(Verdict.of(Reason.COMPLETED), null).record()))
                .contains("if it went well, the job used");
        assertThat(JobReport.text(job.ended(Verdict.of(Reason.COMPLETED), 0).record()))
                .doesNotContain("if it");
    }

    @Test
    void aJobThatLackedTwoThingsGetsOneLineToPaste() {
        SampleJob job = job("1").memoryLimit("64M", false)
                .memory(64, sample(60, 0, 0, 0))
                .limits(limits -> limits.withWallTime(new Limit<>(Span.seconds(100), Source.REQUEST, false), false))
                .insight(seen -> seen.with(WaitCounters.UNKNOWN, null, Size.mebibytes(88)))
                .killed(Reason.WALL_TIME_LIMIT);

        assertThat(JobReport.text(job.record()).lines().filter(line -> line.contains("--")))
                .containsExactly("  paste   --wall-time 4m --memory 190M");
    }

    @Test
    void aStepsKillDoesNotRaiseALimitThatOnlyCacheFilled() {
        Usage.Memory memory = new Usage.Memory(
                Size.mebibytes(350), Size.mebibytes(70), null, sample(60, 0, 290, 0), null, null, 3, 1L);
        assertThat(job("1").memory(memory).record().message())
                .contains("a step may have")
                .doesNotContain("ask for more");
    }

    @Test
    void aSpikeBetweenSamplesCounts() {
        assertThat(advice(wasteful().memory(1000, sample(5, 0, 900, 0)))).contains("--memory 1600M");
    }

    @Test
    void swapBeyondTheLimitIsAskedForAsMemory() {
        SampleJob job = job("1").memoryLimit("64M", false)
                .memory(64, sample(60, 0, 0, 0))
                .insight(seen -> seen.with(WaitCounters.UNKNOWN, null, Size.mebibytes(88)));
        assertThat(advice(job)).contains("held 152 MiB with swap", "--memory 190M");
    }

    @Test
    void aBurstOfWorkKeepsItsSlots() {
        SampleJob job =
                wasteful().insight(seen -> seen.with(new Timeline.Point(Span.seconds(5), Size.ZERO, Span.seconds(39))));
        assertThat(advice(job)).doesNotContain("slots");
    }

    @Test
    void slotsThatBringMemoryThatIsNeededAreKept() {
        assertThat(advice(job("1").holding(8, "0-7")
                        .limits(limits -> limits.withMemory(
                                new Limit<>(Size.parse("400M"), Source.REQUEST, false, Size.parse("50M"))))))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({",--wall-time 10m", "SLURM,--time=0:10:00", "GRIDENGINE,-l h_rt=0:10:00"})
    void timeThatWasNotNeeded(Scheduler scheduler, String option) {
        SampleJob job = job("1").times("4s", "4s")
                .limits(limits -> limits.withWallTime(new Limit<>(Span.parse("10h"), Source.REQUEST, false), false));
        assertThat(OwnerText.message((scheduler == null ? job : job.from(scheduler, "1")).record()))
                .endsWith("next    ask for less: " + option);
    }

    @Test
    void aJobOfSeveralNodesGoesByTheFullestOnceAllAreKnown() {
        JobRecord small = job("1").on("n1", "n[1-2]")
                .memoryLimit("4G", false)
                .memory(10, sample(9, 0, 0, 0))
                .record();
        JobRecord large = job("1").on("n2", "n[1-2]")
                .memoryLimit("4G", false)
                .memory(361, sample(360, 0, 0, 0))
                .record();

        assertThat(WholeJob.of(List.of(small, large)).report()).contains("fullest node, n2", "paste   --mem=600M");
        assertThat(small.message() + WholeJob.of(List.of(small)).report()).doesNotContain("--mem");
    }

    @Test
    void anArrayGoesByItsLargestTaskAndNamesThoseThatFailed() {
        ArrayReport array = new ArrayReport(new JobId("7"));
        for (int task = 1; task <= 3; task++) {
            JobRecord record = job("7_" + task)
                    .from(Scheduler.SLURM, "7")
                    .memoryLimit("4G", false)
                    .memory(100L * task, sample(9, 0, 0, 0))
                    .record();
            assertThat(record.message()).doesNotContain("--mem");
            array.add(WholeJob.of(List.of(record)));
        }
        assertThat(array.text()).contains("paste   --mem=470M").doesNotContain("--array");

        IntStream.of(231, 17, 230, 232)
                .forEach(task -> array.add(WholeJob.of(List.of(job("7_" + task)
                        .from(Scheduler.SLURM, "7")
                        .ended(Verdict.of(Reason.COMPLETED), 1)
                        .record()))));
        assertThat(array.text()).contains("rerun   --array=17,230-232").doesNotContain("--mem");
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
                .limits(limits -> limits.withPids(new Limit<>(new Count(10), Source.REQUEST, false)));
        assertThat(advice(job)).contains("refused 3 forks", "limit of 10", "--pids");
    }
}

package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.report.SampleJob.job;
import static org.cgwarden.report.SampleJob.sample;

import java.util.List;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;
import org.cgwarden.report.layout.Lines;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class OwnerTextTest {
    static final String MORE = "\n  more    cgwarden report ";

    private static SampleJob atLimit(MemorySample atKill) {
        return job("4711")
                .killed(Reason.MEMORY_LIMIT)
                .times("6.1s", "400ms")
                .memory(new Usage.Memory(Size.mebibytes(350), null, null, null, null, atKill, 1, 1L));
    }

    private static String message(SampleJob job) {
        String text = OwnerText.message(job.record());
        assertThat((text + "\n" + JobReport.text(job.record())).lines()).allMatch(line -> line.length() <= 80);
        return text.replaceAll("\n {10}", " ");
    }

    @Test
    void memoryKillGivesLimitSourceUsageAndNextStep() {
        assertThat(message(atLimit(sample(349, 0, 0, 0)))).isEqualTo("""
                cgwarden: job 4711 killed: memory limit of 350 MiB reached after 6.1 s
                  limit   350 MiB = 1 slot × 350 MiB, from rule "short" (cgwarden.conf:12)
                  used    350 MiB at peak, 0.4 s of CPU time on CPU 1
                  next    ask for more memory: --memory-per-slot 700M
                  more    cgwarden report 4711""");
    }

    @ParameterizedTest
    @EnumSource(Reason.class)
    void firstLineNamesALimitOnlyWhenItIsTheCause(Reason reason) {
        for (Usage.Memory memory : List.of(
                Usage.Memory.UNKNOWN,
                new Usage.Memory(Size.mebibytes(9), null, null, null, sample(0, 9, 0, 0), null, 1, 2L))) {
            String text = message(job("1").ended(
                            new Verdict(
                                    reason,
                                    true,
                                    false,
                                    new Detail(Detail.Kind.NAMES_LIMIT, "a wall time limit\nelsewhere")),
                            null)
                    .times("1s", null)
                    .memory(memory)
                    .audited(Reason.MEMORY_LIMIT, Reason.CPU_TIME_LIMIT)
                    .warned("one\nline", "another"));
            String first = text.lines().findFirst().orElseThrow();

            assertThat(first).startsWith("cgwarden: job 1 ");
            assertThat(first.contains("memory limit")).isEqualTo(reason == Reason.MEMORY_LIMIT);
            assertThat(first.contains("CPU time limit")).isEqualTo(reason == Reason.CPU_TIME_LIMIT);
            assertThat(first.contains("wall time limit")).isEqualTo(reason == Reason.WALL_TIME_LIMIT);
            assertThat(text)
                    .doesNotEndWith("\n")
                    .doesNotContain("null")
                    .contains("one\\x0aline", "limit\\x0aelsewhere");
            assertThat(reason.isKill() || text.lines().count() <= 5).isTrue();
        }
    }

    @Test
    void aDetailIsPlacedByItsKindAndNotByItsWords() {
        SampleJob job = job("1").from(Scheduler.SLURM, "1");
        Detail reworded = new Detail(Detail.Kind.TIMED_OUT, "it ran for too long");

        assertThat(message(job.ended(Verdict.by(Reason.KILLED, "root"), 137)))
                .startsWith("cgwarden: job 1 killed by root after 100 s\n");
        assertThat(message(job.ended(Verdict.of(Reason.LOST, "by chance"), null)))
                .startsWith("cgwarden: job 1 was lost after 100 s: by chance\n");
        assertThat(message(job.ended(new Verdict(Reason.ENDED_BY_SCHEDULER, true, false, reworded), null)))
                .endsWith("ask for more time" + MORE + 1);
    }

    @Test
    void namesWhatFilledTheLimit() {
        assertThat(message(atLimit(sample(5, 340, 0, 0)))).contains("340 MiB was shared memory", "/dev/shm");
        assertThat(message(atLimit(sample(50, 0, 290, 280)))).contains("280 MiB was dirty pages");
        assertThat(message(atLimit(sample(0, 10, 12, 10)))).doesNotContain("shared", "dirty");
    }

    @Test
    void growthIsDrawnAndCalledALeakOnlyIfItLasts() {
        SampleJob job = atLimit(null)
                .from(Scheduler.SLURM, "4711")
                .memoryLimit("200M", false)
                .holdingOverTime(40, 72, 104, 136, 168, 200)
                .insight(seen -> seen.with(List.of(
                        new ProcessUse(null, "python3 leak.py", Size.mebibytes(191), null),
                        new ProcessUse(null, "gz\033ip", Size.mebibytes(1), null))));

        assertThat(message(job).lines())
                .contains(
                        "  held by python3 leak.py 191 MiB, gz\\x1bip 1 MiB",
                        "  memory  ▂▂▂▄▄▅▅▆▆▇█  growing by 32 MiB a second to the end",
                        "  next    ask for more memory: --mem=400M");
        assertThat(message(job.times("10m", "1m")))
                .endsWith("next    look for a leak in leak.py, or ask for more: --mem=400M" + MORE + 4711);
        assertThat(Lines.forLocale("C", message(job))).matches("\\p{ASCII}+").contains("...--==++*#");
    }

    @Test
    void growthThatHadStoppedIsNotSaidToLastToTheEnd() {
        assertThat(message(atLimit(null).holdingOverTime(10, 50, 100, 150, 200, 250, 300, 349, 349, 350)))
                .contains("growing by")
                .doesNotContain("to the end");
    }

    @Test
    void manySamplesOfAnEarlyRiseAreNotTakenForGrowth() {
        SampleJob job = atLimit(null);
        for (int millis : List.of(100, 150, 200, 250, 300, 350, 400, 450, 500, 700, 1700, 2700, 3700)) {
            Size held = Size.mebibytes(Math.min(350, millis / 2));
            job.insight(seen -> seen.with(new Timeline.Point(Span.millis(millis), held, Span.ZERO)));
        }

        assertThat(message(job))
                .contains("over time, in samples of up to 350 MiB")
                .doesNotContain("growing");
    }

    @Test
    void aSpikeIsNoLeak() {
        assertThat(message(atLimit(null).holdingOverTime(20, 20, 21, 20, 350)))
                .contains("a spike at the end, from 20 MiB")
                .doesNotContain("leak");
        assertThat(message(atLimit(null).holdingOverTime(100, 340, 341, 340, 341, 350)))
                .doesNotContain("leak", "spike");
    }

    @Test
    void noHeadlineHidesAnOomKill() {
        Usage.Memory memory = new Usage.Memory(Size.mebibytes(350), null, null, null, null, null, 1, 1L);
        assertThat(message(job("1").memory(memory)))
                .startsWith("cgwarden: job 1 completed, but lost 1 process to an OOM kill");
    }

    @ParameterizedTest
    @CsvSource({
        "2000, 0, 0, 0, thrashing at its memory limit",
        "0, 900, 0, 0, swapping",
        "0, 0, 60, 0, waiting for I/O 60%",
        "0, 0, 0, 50, waiting 50% of the time for CPUs",
        "350, 1, 10, 10,"
    })
    void slownessIsNamedFromTheCounters(long refaulted, long swappedIn, long io, long cpu, @Nullable String finding) {
        WaitCounters waitCounters = new WaitCounters(
                Size.mebibytes(refaulted),
                Size.mebibytes(swappedIn),
                Span.ZERO,
                Span.seconds(io),
                Span.seconds(90),
                Span.seconds(cpu));
        SampleJob job = job("1").memory(350, sample(9, 0, 340, 0));
        SampleJob longRunning =
                job("1").memory(350, sample(9, 0, 340, 0)).running().times("100h", "1h");

        for (SampleJob each : List.of(
                job.insight(seen -> seen.with(waitCounters, null, null)),
                longRunning.insight(seen ->
                        seen.with(waitCounters, new WaitCounters.Period(Span.seconds(100), waitCounters), null)))) {
            assertThat(message(each).lines().filter(line -> line.startsWith("  slow")))
                    .hasSize(finding == null ? 0 : 1)
                    .allMatch(line -> line.contains(finding));
        }
    }

    @Test
    void sortDoesNotThrashByReadingItsTemporaryFilesBack() {
        SampleJob sorting = SampleRuns.thrashed("sort", 200).runs(KnownProgram.SORT);
        assertThat(message(sorting)).doesNotContain("thrashing", "ask for more").contains("sort takes nearly all");

        // Files that stay in use and do not fit are no temporary files of sort's.
        sorting.insight(seen -> seen.with(new Footprint(Size.mebibytes(300), Size.ZERO, false)));
        assertThat(message(sorting)).contains("thrashing");
        assertThat(message(SampleRuns.thrashed("other", 200))).contains("thrashing");
    }

    @Test
    void saysProbablyWithoutProof() {
        assertThat(message(atLimit(null).ended(Verdict.probably(Reason.MEMORY_LIMIT), 137)))
                .startsWith("cgwarden: job 4711 killed: memory limit of 350 MiB probably reached");
    }

    @ParameterizedTest
    @EnumSource(names = {"HOST_OUT_OF_MEMORY", "POOL_OUT_OF_MEMORY"})
    void victimOfAShortageIsNotAtFault(Reason reason) {
        assertThat(message(job("1").killed(reason)))
                .contains("was not at fault")
                .doesNotContain("ask for more");
    }

    @Test
    void doesNotAdviseAskingForMoreThanTheMaximum() {
        assertThat(message(atLimit(null).memoryLimit("350M", true)))
                .contains("the most that the site allows")
                .doesNotContain("ask for");
    }

    @Test
    void aLimitForTheWholeJobIsRaisedAsOne() {
        assertThat(message(atLimit(null).memoryLimit("350M", false)))
                .endsWith("ask for more memory: --memory 700M" + MORE + 4711);
    }

    @Test
    void cpuTimeForEachSlotIsRaisedAsSuch() {
        SampleJob job = job("1").holding(2, "0-1")
                .killed(Reason.CPU_TIME_LIMIT)
                .limits(limits -> SampleLimits.withCpuTime(
                        limits, new Limit<>(Span.parse("2h"), Source.REQUEST, false), limits.cpuTimeSoft()));

        assertThat(message(job)).endsWith("--cpu-time 4h" + MORE + 1);
        assertThat(message(job.limits(limits -> SampleLimits.withCpuTime(
                        limits,
                        new Limit<>(Span.parse("2h"), Source.REQUEST, false, Span.parse("1h")),
                        limits.cpuTimeSoft()))))
                .endsWith("--cpu-time-per-slot 2h" + MORE + 1);
    }

    @Test
    void softLimitShowsItsOwnValue() {
        SampleJob job = job("1").ended(Verdict.softCpuLimit(), 137)
                .limits(limits -> SampleLimits.withCpuTime(
                        limits,
                        new Limit<>(Span.seconds(99), Source.REQUEST, false),
                        new Limit<>(Span.seconds(5), Source.named("the defaults"), false)));
        assertThat(message(job))
                .contains("soft CPU time limit of 5 s reached", "from the defaults", "SIGXCPU")
                .doesNotContain("99");
    }

    @Test
    void offersBsubsOptionOnlyForALimitThatCameFromLsf() {
        assertThat(message(killedUnderLsf(Reason.MEMORY_LIMIT, Source.of(Scheduler.LSF))))
                .endsWith("more memory: -M 700MB" + MORE + 1);
        assertThat(message(killedUnderLsf(Reason.CPU_TIME_LIMIT, Source.of(Scheduler.LSF))))
                .endsWith(": -c 1:20" + MORE + 1);
        assertThat(message(killedUnderLsf(Reason.MEMORY_LIMIT, Source.cgroupOf(Scheduler.LSF))))
                .endsWith("ask for more memory" + MORE + 1);
        assertThat(message(killedUnderLsf(Reason.MEMORY_LIMIT, Source.named("defaults"))))
                .endsWith("a queue with more memory" + MORE + 1);
        assertThat(message(killedUnderLsf(Reason.CPU_TIME_LIMIT, Source.named("defaults"))))
                .contains("a queue with more");
    }

    private static SampleJob killedUnderLsf(Reason reason, Source source) {
        return job("1").from(Scheduler.LSF, "1")
                .killed(reason)
                .limits(limits -> SampleLimits.withCpuTime(
                        limits.withMemory(new Limit<>(Size.mebibytes(350), source, false)),
                        new Limit<>(Span.seconds(2400), source, false),
                        limits.cpuTimeSoft()));
    }

    @ParameterizedTest
    @CsvSource({"MEMORY_LIMIT,TERM_MEMLIMIT", "CPU_TIME_LIMIT,TERM_CPULIMIT", "WALL_TIME_LIMIT,TERM_RUNLIMIT"})
    void carriesLsfsWords(Reason reason, String word) {
        assertThat(message(job("1").from(Scheduler.LSF, "1").killed(reason))
                        .lines()
                        .findFirst()
                        .orElseThrow())
                .contains(word);
        assertThat(message(job("1").from(Scheduler.SLURM, "1").killed(reason))).doesNotContain("TERM_");
    }

    @Test
    void aJobThatEndedWellGetsASummary() {
        assertThat(message(job("1"))).isEqualTo("""
                cgwarden: job 1 completed with status 0 after 100 s
                  cpu     90 s of CPU time on CPU 1, 90% efficient
                  memory  200 MiB at peak, 57% of 350 MiB""");
    }

    @Test
    void summaryTellsOfKilledProcessesLeftoversAndAudit() {
        Usage.Memory memory = new Usage.Memory(Size.mebibytes(350), null, null, null, sample(0, 40, 0, 0), null, 1, 2L);
        assertThat(message(job("1").memory(memory).audited(Reason.MEMORY_LIMIT)))
                .contains("killed 2 processes", "left 40 MiB of shared memory", "passed its memory limit of 350 MiB");
    }

    @Test
    void sharedMemoryOfARunningJobIsNoLeftover() {
        Usage.Memory memory = new Usage.Memory(Size.mebibytes(50), null, null, null, sample(0, 40, 0, 0), null, 1, 0L);
        assertThat(OwnerText.message(job("1").running().memory(memory).record()))
                .startsWith("cgwarden: job 1 has run for 100 s")
                .doesNotContain("left");
    }

    @Test
    void reportOfAKilledJobBeginsWithItsMessage() {
        JobRecord job = atLimit(sample(300, 40, 9, 0)).record();
        assertThat(JobReport.text(job))
                .startsWith(job.message().replace(MORE + 4711, "\n"))
                .doesNotContain("cgwarden report")
                .contains("[####################] 100%", "300 MiB program, 40 MiB shared, 9 MiB file cache");
    }

    @Test
    void reportFallsBackOnSamplesWithoutAPeak() {
        JobRecord job = job("1").memory(new Usage.Memory(null, null, null, sample(175, 0, 0, 0), null, null, 3, null))
                .record();
        assertThat(JobReport.text(job)).contains("[##########..........]  50%  at least 175 MiB");
    }

    @Test
    void syslogLineCannotBeForged() {
        String line = SyslogLine.of(job("7").key("00000000000000ab")
                .queue("q\" reason=killed\n")
                .times("2s", null)
                .record());
        assertThat(line)
                .isEqualTo("event=job-ended format=1 job=7 key=00000000000000ab node=n1 user=alice uid=1001"
                        + " queue=\"q\\\" reason=killed\\\\x0a\" mode=enforce reason=completed exit_status=0 slots=1 cpus=1"
                        + " wall_seconds=2 memory_peak_bytes=209715200 memory_resident_bytes=199229440 oom_kills=0"
                        + " limit_memory_bytes=367001600");
    }
}

package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.report.SampleJob.job;
import static org.cgwarden.report.SampleJob.sample;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.record.json.JsonFields;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.layout.Chart;
import org.cgwarden.report.layout.Lines;
import org.cgwarden.report.listing.JobList;
import org.cgwarden.report.listing.RunningJob;
import org.cgwarden.report.listing.RunningTable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What each output says of a job whose CPU time, memory peak, OOM kills or wall time no agent knows. */
class UnknownFiguresTest {
    /** With all its figures, this job is told to ask for less of everything. */
    private static SampleJob wasteful(String id) {
        return job(id).holding(8, "0-7")
                .memoryLimit("8G", false)
                .limits(limits -> limits.withWallTime(new Limit<>(Span.parse("10h"), Source.REQUEST, false), false))
                .insight(seen -> seen.with(Footprint.NOTHING));
    }

    /** Samples saw 300 MiB and 0.4 s of CPU time. The last of them also saw shared memory. */
    private static SampleJob partlySeen(String id) {
        return wasteful(id)
                .times("100s", null)
                .memory(new Usage.Memory(null, null, null, sample(300, 0, 0, 0), sample(0, 40, 0, 0), null, 5, null))
                .holdingOverTime(60, 120, 180, 240, 300)
                .warned(Warning.PARTLY_SEEN);
    }

    private static SampleJob endUnseen(String id) {
        return wasteful(id).withoutWallTime().warned(Warning.END_UNSEEN);
    }

    private static SampleJob neverSeen(String id) {
        return wasteful(id)
                .times("100s", null)
                .withoutWallTime()
                .memory(new Usage.Memory(null, null, null, sample(0, 0, 0, 0), null, null, 1, null))
                .warned(Warning.PARTLY_SEEN, Warning.END_UNSEEN);
    }

    private static String unwrapped(String text) {
        return text.replace("\n" + " ".repeat(10), " ");
    }

    private static String message(SampleJob job) {
        return unwrapped(OwnerText.message(job.record()));
    }

    private static WholeJob whole(SampleJob... nodes) {
        return WholeJob.of(Stream.of(nodes).map(SampleJob::record).toList());
    }

    private static String array(WholeJob... tasks) {
        ArrayReport report = new ArrayReport(new JobId("7"));
        Stream.of(tasks).forEach(report::add);
        return unwrapped(report.text());
    }

    /** With one space between columns. */
    private static String printed(Consumer<PrintWriter> printer) {
        StringWriter text = new StringWriter();
        printer.accept(new PrintWriter(text));
        return text.toString().replaceAll(" +", " ");
    }

    private static void list(JobList list, WholeJob job) {
        list.add(job);
        list.finish();
    }

    @ParameterizedTest
    @EnumSource(Reason.class)
    void noTextShowsAZeroOrNullForAJobThatWasNeverSeen(Reason reason) {
        SampleJob job = neverSeen("1").ended(Verdict.of(reason), null);

        assertThat(List.of(message(job), unwrapped(whole(job).report())))
                .allSatisfy(text -> assertThat(text)
                        .contains("after an unknown time", "unknown CPU time", "unknown memory")
                        .doesNotContain("null", " 0 s", " 0 B of", " 0 B program", "%", "advice", "paste", "for less"));
    }

    @Test
    void whatSamplesSawIsShownAsALowerBound() {
        for (String text : List.of(
                message(partlySeen("1")),
                message(partlySeen("1").killed(Reason.MEMORY_LIMIT)),
                unwrapped(whole(partlySeen("1")).report()))) {
            assertThat(text)
                    .contains("at least 0.4 s of CPU time", "at least 300 MiB of memory", Warning.PARTLY_SEEN.text())
                    .doesNotContain("efficient", "at peak", "leak", "of 8 CPUs", "behind");
        }
    }

    @Test
    void theTimeAtWhichAnAgentFoundAJobOverDoesNotPassForItsEnd() {
        assertThat(unwrapped(whole(endUnseen("1")).report()))
                .contains(
                        "after an unknown time", "to some time before ", "an unknown part of 10 h", "90 s of CPU time")
                .doesNotContain("efficient");
        assertThat(message(wasteful("1").running().withoutWallTime().warned(Warning.STATE_LOST)))
                .startsWith("cgwarden: job 1 has run for an unknown time");
    }

    @Test
    void aWallLimitThatCountedOnlySinceTheStateWasLostIsNotDoubled() {
        SampleJob job = wasteful("1").killed(Reason.WALL_TIME_LIMIT);
        assertThat(message(job)).contains("--wall-time");

        assertThat(message(job.withoutWallTime().warned(Warning.STATE_LOST)))
                .contains("ask for more wall time")
                .doesNotContain("--wall-time");
    }

    @Test
    void aChartDoesNotGuessWhenMemoryChangedInALongGap() {
        LongFunction<String> chart = later -> {
            SampleJob job = wasteful("1").running().holdingOverTime(1);
            for (int second : List.of(30, 31, 32, 40)) {
                job.insight(
                        seen -> seen.with(new Timeline.Point(Span.seconds(second), Size.mebibytes(later), Span.ZERO)));
            }
            return new Chart(job.record()).memory();
        };

        assertThat(chart.apply(100)).startsWith("▁?????███ ");
        assertThat(chart.apply(1)).startsWith("█████████ ");
    }

    @Test
    void anUnknownFigureGivesNoAdvice() {
        Usage.Memory killsUnknown =
                new Usage.Memory(Size.mebibytes(200), null, null, sample(190, 0, 5, 0), null, null, 5, null);

        assertThat(Advice.on(wasteful("1").record())).hasSize(3);
        assertThat(List.of(
                        partlySeen("1").tasks(3, 99),
                        endUnseen("1").tasks(3, 99),
                        wasteful("1").warned(Warning.PARTLY_SEEN),
                        wasteful("1").warned(Warning.END_UNSEEN),
                        wasteful("1").withoutWallTime(),
                        wasteful("1").times("100s", null),
                        wasteful("1").memory(killsUnknown)))
                .allSatisfy(job -> assertThat(Advice.on(job.record())).isEmpty());
    }

    @Test
    void tablesMarkALowerBoundAndShowADashForTheUnknown() {
        assertThat(printed(out -> list(JobList.table(out, false, Integer.MAX_VALUE, false), whole(partlySeen("1")))))
                .contains(" 8 100 s >=0.4 s - >=300 MiB 8 GiB ");
        assertThat(printed(out -> list(JobList.table(out, false, Integer.MAX_VALUE, false), whole(neverSeen("1")))))
                .contains(" 8 - - - - 8 GiB ");
        assertThat(status(neverSeen("1"))).contains(" - - -/8G - -/10h");
        assertThat(status(partlySeen("1"))).contains(" >=0.4s - 40M/8G ");
    }

    private static String status(SampleJob job) {
        RunningTable table = new RunningTable(false, null, bytes -> {});
        table.add(RunningJob.here(job.running().record()));
        return printed(out -> table.print(out, false, Lines.WIDTH));
    }

    @Test
    void outputsForProgramsLeaveTheUnknownOut() throws IOException {
        JobRecord job = partlySeen("1").withoutWallTime().record();
        String json = RecordJson.toJson(job);

        assertThat(printed(out -> list(JobList.csv(out), WholeJob.of(List.of(job)))))
                .contains("Z,,,,,,,314572800,")
                .endsWith(",,0,0\n");
        assertThat(SyslogLine.of(job))
                .doesNotContain(" wall_seconds", " cpu_", "memory_peak", "oom_kills")
                .contains("memory_resident_bytes=314572800", "warnings=1");
        assertThat(json)
                .contains("\"wall_seconds\":null", "\"cpu_efficiency\":null", "\"memory_shared_left_bytes\":null");
        assertThat(RecordJson.fromJson(JsonFields.parse(json))).isEqualTo(job);
    }

    @Test
    void aLastSampleWhosePartsMissItsTotalDoesNotSayWhatTheJobLeft() {
        LongFunction<JobRecord> endingAt = total -> {
            MemorySample last = new MemorySample(
                    Size.ZERO,
                    Size.mebibytes(200),
                    Size.ZERO,
                    Size.ZERO,
                    Size.ZERO,
                    Size.ZERO,
                    Size.mebibytes(total),
                    null);
            return job("1").memory(new Usage.Memory(null, null, null, last, last, null, 1, 0L))
                    .record();
        };

        assertThat(endingAt.apply(210).sharedMemoryLeft()).isEqualTo(Size.mebibytes(200));
        assertThat(endingAt.apply(1).sharedMemoryLeft()).isNull();
        assertThat(endingAt.apply(800).sharedMemoryLeft()).isNull();
    }

    @Test
    void aSumOverNodesWithAnUnknownPartIsUnknown() {
        SampleJob tight = wasteful("7").on("n1", "n[1-2]").memory(8000, sample(8000, 0, 0, 0));
        WholeJob whole = whole(tight, neverSeen("7").on("n2", "n[1-2]"));

        assertThat(whole.record().wall()).isNull();
        assertThat(whole.record().usage().cpu()).isEqualTo(Usage.Cpu.UNKNOWN);
        assertThat(whole.record().usage().memory().peak()).isNull();
        assertThat(whole.record().usage().memory().oomKills()).isNull();
        assertThat(whole.efficiency()).isNull();
        assertThat(whole.report().replaceAll(" +", " "))
                .containsPattern("in all (16 )?completed - >=90 s (- )?>=8000 MiB")
                .doesNotContain("advice");
        assertThat(whole(tight, wasteful("7").on("n2", "n[1-2]")).report()).contains("advice");
    }

    @Test
    void aSumHasNoEfficiencyIfAPartHasNone() {
        SampleJob lost = job("7").on("n2").warned(Warning.STATE_LOST);

        assertThat(whole(job("7"), lost).efficiency()).isNull();
    }

    @Test
    void anOomKillOnOneNodeShowsAlthoughAnothersCountIsUnknown() {
        Usage.Memory oneKill = new Usage.Memory(Size.mebibytes(9), null, null, null, null, null, 1, 1L);
        Verdict completed = Verdict.of(Reason.COMPLETED);
        WholeJob whole = whole(
                neverSeen("7_1").ended(completed, null),
                job("7_1").on("n2").ended(completed, null).memory(oneKill));

        assertThat(printed(out -> list(JobList.table(out, false, Integer.MAX_VALUE, false), whole)))
                .contains("completed (OOM kill)");
        assertThat(array(whole)).contains("1 completed (OOM kill)", "--array=1");
    }

    @Test
    void anArraysTotalsSayWhatTheyLeaveOut() {
        WholeJob known = whole(wasteful("7_1"));

        assertThat(array(known, whole(wasteful("7_2")))).contains("3 min of CPU time in all", "advice");
        assertThat(array(known, whole(partlySeen("7_2")), whole(neverSeen("7_3"))))
                .contains(
                        "cpu     at least 90.4 s of CPU time in all",
                        "200 MiB to 200 MiB a task, median 200 MiB; unknown for 2 tasks",
                        "100 s to 100 s a task, median 100 s; unknown for 1 task")
                .doesNotContain("in the largest task", "advice");
        assertThat(array(known, whole(partlySeen("7_2").warned(Warning.STATE_LOST))))
                .contains("median 200 MiB; unknown for 1 task");
        assertThat(array(whole(neverSeen("7_1"))))
                .contains("cpu     unknown", "memory  unknown", "wall    unknown")
                .doesNotContain("%");
        assertThat(array(known, whole(wasteful("7_2").on("n1", "n[1-2]"))))
                .contains("at least 3 min of CPU time in all");
    }

    @Test
    void anArrayOnAKernelWithoutAPeakShowsLowerBounds() {
        Usage.Memory sampled = new Usage.Memory(null, null, null, sample(190, 0, 5, 0), null, null, 5, 0L);

        assertThat(array(whole(job("7_1").memory(sampled)))).contains("at least 190 MiB to 190 MiB a task");
    }

    @Test
    void aThousandWarningsAreNotAllPrintedAndHideNoOtherKind() {
        Warning[] many = Stream.concat(
                        IntStream.rangeClosed(1, 1000)
                                .mapToObj(n -> Warning.memoryChanged(Size.mebibytes(n), Size.mebibytes(n + 1))),
                        Stream.of(Warning.PARTLY_SEEN))
                .toArray(Warning[]::new);

        assertThat(message(job("1").warned(many)))
                .contains("from 1 MiB to 2 MiB", Warning.PARTLY_SEEN.text(), "995 more warnings")
                .hasSizeLessThan(1000);
        assertThat(whole(job("1").warned(many), job("1").on("n2")).record().warnings())
                .hasSize(21)
                .contains(Warning.PARTLY_SEEN);
    }
}

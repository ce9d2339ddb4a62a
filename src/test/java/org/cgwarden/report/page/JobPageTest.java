package org.cgwarden.report.page;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.report.SampleJob.job;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.harness.Project;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.record.json.JsonFields;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.SampleJob;
import org.cgwarden.report.WholeJob;
import org.junit.jupiter.api.Test;

class JobPageTest {
    /** The outlines of that style, as percentages from the top left corner. */
    static List<String> paths(String page, String style) {
        return Pattern.compile("(?m)^<path class=\"" + style + "\" d=\"(.*?)\"")
                .matcher(page)
                .results()
                .map(path -> path.group(1))
                .toList();
    }

    private static String body(String page) {
        return page.substring(page.indexOf("<body>"));
    }

    @Test
    void theVerdictAndTheAdviceComeBeforeTheCharts() {
        assertThat(body(SamplePages.of(SamplePages.week())))
                .containsSubsequence(
                        "<h1>Job 4711 killed: memory limit of 64 GiB reached after 7 d</h1>",
                        "look for a leak in python3",
                        "128G",
                        "python3 57 GiB",
                        "73%",
                        ">Memory<",
                        ">killed<",
                        "file cache",
                        "shared",
                        "program",
                        "limit 64 GiB",
                        ">Busy CPUs<",
                        "8 CPUs held",
                        ">GPU use<",
                        ">GPU memory<")
                .doesNotContain("[#", "over time", "null");
    }

    @Test
    void kindsAreStackedBeneathTheLimit() throws IOException {
        SampleJob job = job("1").running().times("4s", "2s").memoryLimit("1000M", false);
        for (int second : new int[] {2, 4}) {
            job.insight(seen -> seen.with(new Timeline.Point(
                    Span.seconds(second),
                    Size.mebibytes(330),
                    Span.seconds(second / 2),
                    null,
                    null,
                    new Timeline.Kinds(Size.mebibytes(110), Size.mebibytes(220)))));
        }
        String page = SamplePages.of(job);
        // The scale ends at 1100 MiB, and at 1.1 CPUs.
        assertThat(paths(page, "program")).containsExactly("M50 80L100 80L100 100L50 100");
        assertThat(paths(page, "shared")).containsExactly("M50 70L100 70L100 100L50 100");
        assertThat(paths(page, "cache")).containsExactly("M50 50L100 50L100 100L50 100");
        assertThat(paths(page, "limit")).containsExactly("M0 9.09L100 9.09", "M0 9.09L100 9.09");
        assertThat(paths(page, "cpu")).containsExactly("M0 54.55L50 54.55L50 54.55L100 54.55L100 100L0 100");
        assertThat(body(page)).doesNotContain("class=\"mark");

        JobRecord stored = RecordJson.fromJson(JsonFields.parse(RecordJson.toJson(job.record())));
        assertThat(stored.usage().insight().timeline())
                .isEqualTo(job.record().usage().insight().timeline());
    }

    @Test
    void whatIsUnknownIsNotDrawnAsZero() {
        assertThat(body(SamplePages.of(SamplePages.unknown())))
                .contains("no sample of its memory", "Its CPU time is unknown", "no sample of its GPUs")
                .doesNotContain("<svg", "0%");
        assertThat(paths(SamplePages.of(SamplePages.week()), "gpu"))
                .as("use and memory, before and after the gap")
                .hasSize(4);
    }

    @Test
    void aCpuTimeLimitHasAChartAndAGauge() {
        Limit<Span> limit = new Limit<>(Span.seconds(180), Source.REQUEST, false);
        assertThat(SamplePages.of(job("1").holdingOverTime(1, 2, 3)
                        .limits(old -> SampleLimits.withCpuTime(old, limit, old.cpuTimeSoft()))))
                .containsSubsequence(">90%<", ">50%<", "of the 3 min allowed", ">CPU time<", "limit 3 min");
    }

    @Test
    void anOwnersTextStaysText() {
        assertThat(body(SamplePages.of(SamplePages.markup())))
                .contains("&lt;img src&#x3D;x onerror&#x3D;alert(1)&gt;&quot;&#39;&amp;{{title}}", "a\\x0a  paste")
                .doesNotContain("<img", "class=\"paste\"");
    }

    @Test
    void noTemplateTurnsEscapingOff() throws IOException {
        try (Stream<Path> files = Files.list(Project.ROOT.resolve("src/main/resources/org/cgwarden/report/page"))) {
            assertThat(files.toList())
                    .isNotEmpty()
                    .allSatisfy(file -> assertThat(file).content().doesNotContain("{{{", "{{&", "{{="));
        }
    }

    @Test
    void theNodeThatWasKilledComesFirstAndTheOthersShowItsKill() {
        assertThat(SamplePages.nodes())
                .containsSubsequence(
                        "no record here from n4",
                        "in these",
                        "<summary>n2",
                        ">killed<",
                        "<summary>n1",
                        ">killed on n2<",
                        "<summary>n3");
    }

    @Test
    void aJobOfSeveralNodesIsAdvisedByItsFullest() {
        SampleJob[] nodes = Stream.of("n1", "n2")
                .map(name -> job("1").on(name)
                        .times("1h", "59m")
                        .memoryLimit("64G", false)
                        .insight(seen -> seen.with(Footprint.NOTHING))
                        .needing(name.equals("n1") ? 1000 : 2000, 2000))
                .toArray(SampleJob[]::new);
        assertThat(WholeJob.of(List.of(nodes[0].record(), nodes[1].record())).report())
                .contains("paste   --mem");
        assertThat(SamplePages.of(nodes))
                .containsSubsequence("Going by the fullest node, n2:", "class=\"paste\">--mem", "in all");
    }

    @Test
    void anArrayShowsWhichTasksFailed() {
        String page = SamplePages.array(40);
        assertThat(page)
                .containsSubsequence(
                        "Array 30, 40 tasks: 37 completed, 2 memory-limit, 1 failed",
                        "5,17,34",
                        "title=\"30_5: exit status 2\"",
                        "title=\"30_6: ended well\"",
                        "Tasks by memory needed",
                        "It is unknown for 1 task.",
                        ">30_5<",
                        ">30_17<",
                        ">30_34<",
                        "Job 30_17 killed");
        assertThat(paths(page, "bad"))
                .as("two wall times, one size and one efficiency")
                .hasSize(4);
    }

    @Test
    void aHugeArrayMakesASmallPage() {
        assertThat(SamplePages.array(5000)).hasSizeLessThan(100_000).contains("And 95 more.");
    }
}

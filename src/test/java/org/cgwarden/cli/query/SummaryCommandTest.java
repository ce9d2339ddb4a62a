package org.cgwarden.cli.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.cgwarden.report.SampleJob.job;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.cgwarden.model.job.Warning;
import org.cgwarden.report.SampleJob;
import org.cgwarden.report.listing.Grouping;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What history --summary makes of one node's jobs. */
class SummaryCommandTest {
    private static final long DAY = 86_400;

    private RecordCommands node;

    @BeforeEach
    void prepare(@TempDir Path state) {
        node = new RecordCommands(state, null);
        node.environment.put("NO_COLOR", "1");
    }

    private static SampleJob hour(String id, String account) {
        return job(id).times("1h", "30m").memoryLimit("1G", false).labelled("fit", account, "low");
    }

    @Test
    void periodsComeInOrderAndTheirGroupsByWaste() throws IOException {
        node.ended(
                hour("1", "physics").startedLater(40 * DAY),
                hour("2", "art").startedLater(5 * DAY),
                hour("3", "physics").startedLater(6 * DAY),
                hour("4", "physics").startedLater(7 * DAY),
                hour("5", null).times("1h", "1h").startedLater(8 * DAY));

        assertThat(node.run("history --summary --by account,month")).isEqualTo("""
                ACCOUNT  MONTH    JOBS  KILLED  CORE-HOURS  WASTED-CORE-HOURS  MEM-GIB-HOURS  WASTED-MEM-GIB-HOURS
                physics  2026-03     2       0           2            1 (50%)              2             1.6 (80%)
                art      2026-03     1       0           1          0.5 (50%)              1             0.8 (80%)
                -        2026-03     1       0           1             0 (0%)              1             0.8 (80%)
                physics  2026-04     1       0           1          0.5 (50%)              1             0.8 (80%)
                TOTAL                5       0           5            2 (40%)              5               4 (80%)
                """);
        assertThat(node.json("history --summary --by account,month").findValuesAsText("month"))
                .containsExactly("2026-03", "2026-03", "2026-03", "2026-04");
        assertThat(node.run("history --summary --by qos,node,qos --csv").lines())
                .hasSize(2)
                .anyMatch(line -> line.startsWith("qos,node,jobs,"))
                .anyMatch(line -> line.startsWith("low,n1,5,"));
    }

    @Test
    void theReleasedColumnsKeepTheirPlaces() throws IOException {
        assertThat(node.run("history --summary --by name --csv"))
                .isEqualTo("name,jobs,killed,core_hours,wasted_core_hours,memory_gib_hours,wasted_memory_gib_hours,"
                        + "enough_memory_bytes,enough_slots,enough_wall_seconds,"
                        + "distinct_jobs,distinct_killed,gpu_hours,idle_gpu_hours\n");
        assertThat(node.run("history --summary")).doesNotContain("TOTAL");
    }

    @Test
    void aGpuIsIdleOnlyAsFarAsItsOwnUseIsKnown() throws IOException {
        node.ended(
                hour("1", "measured").usingGpus(false, 0.25, 0.0),
                hour("2", "partly").usingGpus(false, 0.5, null),
                hour("3", "shared").usingGpus(true, 0.5),
                hour("4", "timeless").usingGpus(false, 0.5).withoutWallTime(),
                hour("5", "without").withoutWallTime(),
                hour("6", "unnamed").warned(Warning.GPUS_UNKNOWN));

        JsonNode groups = node.json("history --summary --by account");
        assertThat(groups.findValuesAsText("account"))
                .containsExactly("measured", "partly", "shared", "unnamed", "timeless", "without");
        assertThat(groups.findValuesAsText("gpu_hours")).containsExactly("2.0", "2.0", "1.0", "null", "null", "0.0");
        assertThat(groups.findValuesAsText("idle_gpu_hours"))
                .containsExactly("1.75", "0.5", "null", "null", "null", "0.0");
        assertThat(groups.findValuesAsText("jobs_of_unknown_gpu_use")).containsExactly("0", "1", "1", "1", "1", "0");
        assertThat(node.run("history --summary --by account")).containsPattern("partly .* 2 +>=0.5 \\(25%\\)\n");
        assertThat(node.run("history --csv").lines())
                .map(line -> line.replaceFirst(".*,(.*,.*)", "$1"))
                .containsExactly("gpu_hours,idle_gpu_hours", "2,1.75", "2,", "1,", ",", "0,0", ",");
    }

    @Test
    void everyHeadingHasItsUnitAtAnyWidth() throws IOException {
        node.ended(hour("1", "physics").usingGpus(false, 0.5));
        node.terminal = true;
        Map<Integer, String> headings = Map.of(
                60, "USER JOBS WASTED-CORE-H WASTED-MEM-GIB-H IDLE-GPU-H",
                80, "USER JOBS KILLED CORE-H WASTED-CORE-H WASTED-MEM-GIB-H GPU-H IDLE-GPU-H",
                100, "USER JOBS KILLED CORE-H WASTED-CORE-H MEM-GIB-H WASTED-MEM-GIB-H GPU-H IDLE-GPU-H",
                200,
                        "USER JOBS KILLED CORE-HOURS WASTED-CORE-HOURS MEM-GIB-HOURS WASTED-MEM-GIB-HOURS GPU-HOURS IDLE-GPU-HOURS");
        headings.forEach((width, expected) -> {
            node.columns = width;
            List<String> lines = node.run("history --summary").lines().toList();
            assertThat(lines.get(0)).isEqualToNormalizingWhitespace(expected);
            assertThat(lines).allMatch(line -> line.length() <= width);
        });
    }

    @Test
    void runningJobsCountOnlyWhenAskedForAndOnlyOnce() throws IOException {
        SampleJob justEnded = hour("1", "art");
        node.ended(justEnded);
        node.running.add(justEnded.running().record());
        node.running.add(hour("2", "art")
                .of("bob", SampleJob.BOB)
                .times("10h", "1h")
                .running()
                .record());

        assertThat(node.json("history --summary").findValuesAsText("user")).containsExactly("alice");
        JsonNode all = node.json("history --summary --running");
        assertThat(all.findValuesAsText("user")).containsExactly("bob", "alice");
        assertThat(all.findValuesAsText("core_hours")).containsExactly("10.0", "1.0");
        assertThat(node.json("history --summary --running --since 1h --by month")
                        .findValuesAsText("month"))
                .containsExactly(Grouping.MONTH.periodOf(Instant.now()));
        assertThat(node.json("history --summary --running --until 1h").findValuesAsText("user"))
                .containsExactly("alice");
        node.uid = SampleJob.ALICE;
        assertThat(node.json("history --summary --running").findValuesAsText("user"))
                .containsExactly("alice");
    }

    @Test
    void badOptionsAreRefused() {
        assertThatThrownBy(() -> node.run("history --summary --by account,week"))
                .hasMessageContaining("week")
                .hasMessageContaining("qos, name, node, month");
        assertThatThrownBy(() -> node.run("history --summary --by account,")).hasMessageContaining("is not known");
        assertThatThrownBy(() -> node.run("history --running")).hasMessageContaining("add --summary");
    }
}

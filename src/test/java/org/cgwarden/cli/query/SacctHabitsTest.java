package org.cgwarden.cli.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.cgwarden.report.SampleJob.ALICE;
import static org.cgwarden.report.SampleJob.BOB;
import static org.cgwarden.report.SampleJob.job;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.report.SampleJob;
import org.cgwarden.report.SampleRuns;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a user of sacct and seff types. */
class SacctHabitsTest {
    private RecordCommands node;

    @BeforeEach
    void prepare(@TempDir Path state) {
        node = new RecordCommands(state, null);
    }

    @Test
    void withNoIdTheReportIsOfTheCallersOwnLastJob() throws IOException {
        node.ended(job("1"), job("2").startedLater(10), job("3").of("bob", BOB).startedLater(20));
        node.running.add(job("4").of("bob", BOB).startedLater(30).running().record());
        node.running.add(job("early").running().record());
        assertThatThrownBy(() -> node.run("report")).hasMessageStartingWith("no job of yours is recorded yet");

        node.uid = ALICE;
        assertThat(node.json("report").path("job").asText()).isEqualTo("2");
        node.running.add(job("5").startedLater(40).running().record());
        assertThat(node.json("report").path("job").asText()).isEqualTo("5");
        node.ended(job("6_1").from(Scheduler.SLURM, "7").startedLater(50));
        assertThat(node.run("report")).startsWith("cgwarden: array 6");
    }

    @Test
    void severalIdsAreReportedInTurnAndAMissingOneFailsTheCommand() throws IOException {
        node.ended(job("1"), job("2"), job("3_1"));
        for (String ids : List.of("2 1 3", "2,1,3", "-j 2,1 -j 3", "2 1 --job=3,2")) {
            assertThat(node.ids("report " + ids)).containsExactly("2", "1", "3");
        }
        assertThat(node.json("report -j 1").path("job").asText()).isEqualTo("1");
        assertThat(node.run("report 1 2")).isEqualTo(node.run("report 1") + "\n" + node.run("report 2"));

        node.expectedStatus = 125;
        assertThat(node.ids("report 9 1")).containsExactly("1");
        assertThat(node.errors).startsWith("cgwarden: no job 9 is recorded yet");
    }

    @ParameterizedTest
    @CsvSource({"8.batch, 8", "8.extern, 8", "8.0, 8", "9_2.batch, 9_2", "10.1, 9_2", "11+1.0, 11+1"})
    void aStepsIdMeansItsJob(String step, String id) throws IOException {
        node.ended(job("8").from(Scheduler.SLURM, "8"), job("9_2").from(Scheduler.SLURM, "10"));
        node.running.add(job("11+1").from(Scheduler.SLURM, "12").running().record());

        assertThat(node.json("report " + step).path("job").asText()).isEqualTo(id);
        assertThat(node.errors).contains("the figures are for the whole job");
    }

    @Test
    void onlySlurmsJobsHaveSteps() throws IOException {
        node.ended(job("6_1").from(Scheduler.GRIDENGINE, "6"), job("8").from(Scheduler.SLURM, "8"), job("8.0"));

        assertThatThrownBy(() -> node.run("report 6.1")).hasMessageEndingWith("as 6_1");
        assertThatThrownBy(() -> node.run("report 1.batch")).hasMessageEndingWith("ask on the job's node");
        assertThat(node.json("report 8.0").path("job").asText()).isEqualTo("8.0");
        node.uid = BOB;
        assertThatThrownBy(() -> node.run("report 8.batch")).hasMessageStartingWith("no job 8.batch of yours");
    }

    @ParameterizedTest
    @CsvSource({"align*, 1 2", "*-?, 1", "*, 1 2 3", "a*n*2, 2", "align, ''", "a.b%, 3", "?.*, 3", "*?1?, 2", "a_b*, ''"
    })
    void aNameMayHaveWildcards(String pattern, String ids) throws IOException {
        node.ended(
                job("1").labelled("align-1", null, null),
                job("2").labelled("align-12", null, null),
                job("3").labelled("a.b%", null, null),
                job("4"));

        assertThat(String.join(" ", node.ids("history --name " + pattern))).isEqualTo(ids);
    }

    @Test
    @Timeout(20)
    void manyStarsAreMatchedQuickly() throws IOException {
        node.ended(job("1").labelled("a".repeat(256), null, null));

        assertThat(node.ids("history --name " + "*a".repeat(100) + "b")).isEmpty();
    }

    @Test
    void lastCountsTheChosenJobs() throws IOException {
        node.ended(job("1"), job("2").of("bob", BOB), job("3"), job("4").of("bob", BOB));

        assertThat(node.ids("history --last 3")).containsExactly("2", "3", "4");
        assertThat(node.ids("history --last 1 -u alice")).containsExactly("3");
        assertThat(node.ids("history --last 9")).hasSize(4);
        for (String bad : List.of("0", "-1", "50001", "2 --summary")) {
            assertThatThrownBy(() -> node.run("history --last " + bad)).hasMessageStartingWith("--last ");
        }
    }

    @Test
    void anEmptyAnswerSaysWhy() throws IOException {
        assertThat(node.ids("history")).isEmpty();
        assertThat(node.errors)
                .isEqualTo(
                        "cgwarden: no job is in this node's history; for jobs that still run, see cgwarden status\n");

        node.ended(job("1"), job("2").of("bob", BOB));
        node.uid = ALICE;
        node.run("history -u bob --failed");
        assertThat(node.errors)
                .contains(
                        "no job of yours in this node's history matches --user \"bob\" --failed; you see only your own jobs");
        node.run("history --summary --since 2h");
        assertThat(node.errors).contains("matches --since \"2h\";");
        node.run("history");
        assertThat(node.errors).isEmpty();
    }

    @Test
    void aListOrAStepIsNamedAsWhyNoJobWasFound() throws IOException {
        node.ended(job("1"));

        node.run("history -u alice,bob");
        assertThat(node.errors).contains("a filter takes one name, not a list");
        node.run("history -j 1.batch");
        assertThat(node.errors).endsWith("so ask for 1\n");
    }

    @Test
    void aSlurmJobHasCpusAndAPartition() throws IOException {
        node.ended(
                job("8").from(Scheduler.SLURM, "8").holding(4, "0-3"),
                job("9").of("bob", BOB).queue("long"));

        assertThat(node.run("report 8")).contains("partition short, 4 CPUs").doesNotContain("slot", "queue");
        assertThat(node.run("report 9")).contains("queue long, 1 slot");
        assertThat(node.run("history -j 8")).contains("PARTITION", "CPUS").doesNotContain("QUEUE", "SLOTS");
        assertThat(node.run("history -j 9")).contains("QUEUE", "SLOTS");
        assertThat(node.run("history --summary --by partition")).isEqualTo(node.run("history --summary --by queue"));
        node.running.add(job("10").from(Scheduler.SLURM, "10").running().record());
        assertThat(node.run("status 10")).contains("PARTITION").doesNotContain("QUEUE", "SLOTS");
        assertThat(node.ids("history --partition long -u bob -j 9")).containsExactly("9");
    }

    @Test
    void aSummaryOfSlurmsJobsHasCpusAndPartitions() throws IOException {
        node.ended(
                SampleRuns.run("a", 9, "1G").from(Scheduler.SLURM, "1"),
                SampleRuns.run("a", 9, "1G").from(Scheduler.SLURM, "2"));
        String question = "history --summary --by queue,name";

        assertThat(node.run(question)).contains("PARTITION", ", 1 CPU, ").doesNotContain("QUEUE", "slot");
        assertThat(node.run(question + " --html")).contains("Jobs by partition and name");
        assertThat(node.run(question + " --csv")).startsWith("queue,name,").doesNotContain("slurm");
        node.ended(SampleRuns.run("a", 9, "1G"));
        assertThat(node.run(question)).contains("QUEUE", ", 1 slot, ");
    }

    @Test
    void onlyTheTableCallsAJobFailedThatExitedWithAnError() throws IOException {
        node.ended(
                job("1").ended(Verdict.of(Reason.COMPLETED), 1),
                job("2"),
                job("3").ended(Verdict.of(Reason.COMPLETED), null));

        assertThat(node.run("history").lines().skip(1))
                .map(line -> line.replaceFirst(".* (\\S+) +(\\S+)", "$1 $2"))
                .containsExactly("1 failed", "0 completed", "- completed");
        assertThat(node.json("history").findValuesAsText("reason")).containsOnly("completed");
        assertThat(node.run("history --csv")).doesNotContain("failed");
        assertThatThrownBy(() -> node.run("history --reason failed")).hasMessageEndingWith("with --failed");
    }

    @Test
    void anArraysAdviceOnTimeSpeaksOfItsLongestTask() throws IOException {
        for (SampleJob task : List.of(
                job("7_1").times("33s", "30s").needing(300, 300), job("7_2").times("38s", "30s"))) {
            node.ended(task.limits(
                    limits -> limits.withWallTime(new Limit<>(Span.parse("1h"), Source.REQUEST, false, null), false)));
        }

        assertThat(node.run("report 7")).contains("the longest task ran for 38 s of its 1 h");
    }
}

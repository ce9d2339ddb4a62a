package org.cgwarden.cli.query;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.cgwarden.report.SampleJob.ALICE;
import static org.cgwarden.report.SampleJob.BOB;
import static org.cgwarden.report.SampleRuns.lostAProcess;
import static org.cgwarden.report.SampleRuns.thrashed;
import static org.cgwarden.report.SampleRuns.within;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.SampleLimits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.record.json.JsonFields;
import org.cgwarden.record.json.RecordJson;
import org.cgwarden.report.Dialect;
import org.cgwarden.report.SampleJob;
import org.cgwarden.report.SampleRuns;
import org.cgwarden.report.StoredNeeds;
import org.cgwarden.report.Suggestion;
import org.cgwarden.report.SyslogLine;
import org.cgwarden.report.WholeJob;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class SuggestCommandTest {
    @TempDir
    Path state;

    private RecordCommands node;

    @BeforeEach
    void makeNode() {
        node = new RecordCommands(state, null);
        node.uid = ALICE;
    }

    private static SampleJob run(long peak, String limit) {
        return SampleRuns.run("align", peak, limit);
    }

    private String after(SampleJob... runs) throws IOException {
        node.ended(runs);
        return node.run("suggest --name align").strip();
    }

    @Test
    void tooLittleEvidencePrintsNothing() throws IOException {
        assertThat(node.run("suggest --name align")).isEmpty();
        assertThat(node.errors).contains("no suggestion from 0 runs");
        node.running.add(run(100, "8G").times("2h", "2h").running().record());
        assertThat(after(
                        run(100, "8G"),
                        run(1, "8G").ended(Verdict.of(Reason.COMPLETED), 1),
                        run(1, "8G").times("1s", "1s")))
                .isEmpty();
        assertThat(node.errors).contains("from 1 run ", "leaving out 2 that failed, took under 2 s", "it takes 2");
    }

    @Test
    void theMarginNarrowsWithTheRunsAndWidensWithTheirSpread() throws IOException {
        assertThat(after(run(1000, "8G"), run(1000, "8G"))).isEqualTo("--memory 1700M");
        assertThat(node.errors).isEqualTo("cgwarden: this rests on 2 runs of \"align\"\n");
        assertThat(after(run(1000, "8G"), run(1000, "8G"))).isEqualTo("--memory 1400M");
        assertThat(after(run(500, "8G"))).isEqualTo("--memory 2300M");
    }

    @Test
    void aFailedRunNeitherErasesNorLowersTheAnswer() throws IOException {
        String answer = after(run(1000, "8G"), run(1000, "8G"));
        assertThat(after(run(1, "8G").ended(Verdict.of(Reason.COMPLETED), 1))).isEqualTo(answer);
        assertThat(after(lostAProcess("align", 1900, "2000M").killed(Reason.HOST_OUT_OF_MEMORY)))
                .isEqualTo(answer);
    }

    @Test
    void aRunThatItsSchedulerEndedForTimeRaisesTheAnswer() throws IOException {

        assertThat(after(SampleRuns.timedOut("align"))).isEqualTo("--wall-time 2h");
        assertThat(node.errors).contains("of which 1 ran out");
    }

    @Test
    void aRunThatHungGetsRoomOnlyForTheTimeThatItWorked() throws IOException {
        assertThat(after(SampleRuns.hung("align"))).isEmpty();
        assertThat(node.errors).contains("stood still until its time limit", "no suggestion");
        assertThat(node.json("history").get(0).path("hung_seconds").asInt()).isEqualTo(3000);
        assertThat(after(
                        within("1h", run(1000, "8G")),
                        within("1h", run(1000, "8G")),
                        SampleRuns.hung("align").killed(Reason.WALL_TIME_LIMIT)))
                .isEqualTo("--memory 1700M --wall-time 20m");
        assertThat(node.json("history --summary --by name")
                        .get(0)
                        .path("enough_wall_seconds")
                        .asInt())
                .isEqualTo(1200);
    }

    static Stream<SampleJob> shortOfMemory() {
        return Stream.of(
                run(1700, "1700M").killed(Reason.MEMORY_LIMIT),
                lostAProcess("align", 1700, "1700M"),
                thrashed("align", 1700));
    }

    @ParameterizedTest
    @MethodSource("shortOfMemory")
    void aRunThatLackedMemoryRaisesTheAnswerUntilAnotherGetsFurther(SampleJob lacking) throws IOException {
        assertThat(after(lacking)).isEqualTo("--memory 3400M");
        assertThat(after(run(1000, "8G"), run(1000, "8G"))).isEqualTo("--memory 3400M");
        assertThat(node.errors).contains("3 runs", "of which 1 ran out");
        for (int more = 0; more < 98; more++) {
            node.ended(run(1800, "3400M"));
        }
        assertThat(after()).isEqualTo("--memory 2300M");
    }

    @Test
    void aRunThatLackedTimeRaisesTheTime() throws IOException {
        assertThat(after(within("8h", run(1000, "8G")), within("8h", run(1000, "8G"))))
                .endsWith(" --wall-time 10m");
        assertThat(after(within("10m", run(1000, "8G")).times("10m", "9m").killed(Reason.WALL_TIME_LIMIT)))
                .isEqualTo("--memory 1700M --wall-time 20m");
        Limit<Span> hour = new Limit<>(Span.parse("1h"), Source.REQUEST, false);
        node.ended(SampleRuns.run("spin", 1, "8G")
                .limits(old -> SampleLimits.withCpuTime(old, hour, old.cpuTimeSoft()))
                .killed(Reason.CPU_TIME_LIMIT));
        assertThat(node.run("suggest --name spin")).isEqualTo("--cpu-time 2h\n");
    }

    @Test
    void aProgramThatTakesAllItIsGivenIsNotToldToGrow() throws IOException {
        assertThat(after(run(199, "200M"), run(198, "200M"))).isEqualTo("--memory 200M");
        assertThat(after(run(199, "200M"))).isEqualTo("--memory 200M");
    }

    @Test
    void fileCacheThatFillsEachLimitDoesNotRaiseTheAnswer() throws IOException {
        assertThat(after(run(0, "8G").needing(1000, 8192), run(0, "8G").needing(1000, 8192)))
                .isEqualTo("--memory 1700M");
        assertThat(after(run(0, "1700M").needing(1000, 1700))).isEqualTo("--memory 1500M");
        assertThat(after(run(0, "1500M").needing(1000, 1500))).isEqualTo("--memory 1400M");
        assertThat(node.run("history --csv")).contains(",memory_needed_bytes,").endsWith(",1048576000,0,0\n");
        assertThat(SyslogLine.of(run(0, "8G").needing(1000, 8192).record()))
                .contains(" memory_needed_bytes=1048576000 ");
    }

    @Test
    void aRecordOfTheLastReleaseGivesTheFigureThatItsDatabaseRowHas() throws IOException {
        Path samples = Path.of("test-resources/records/0.2.0");
        Size enough = StoredNeeds.of(RecordJson.fromJson(JsonFields.parse(
                        Files.readAllLines(samples.resolve("history.jsonl")).get(0))))
                .memory();
        assertThat(Files.readString(samples.resolve("database.sql"))).containsPattern("\\s" + enough.bytes() + "\\b");
    }

    @Test
    void aHeapThatFollowsTheLimitKeepsItsRoom() throws IOException {
        for (int runs = 0; runs < 50; runs++) {
            node.ended(run(500, "8G").insight(old -> old.with(new Footprint(Size.ZERO, Size.ZERO, true))));
        }
        assertThat(after()).isEqualTo("--memory 2200M");
    }

    @Test
    void fewerSlotsStayOnceTheyAreFollowed() throws IOException {
        assertThat(after(run(1000, "8G").holding(8, "0-7"), run(1000, "8G").holding(8, "0-7")))
                .isEqualTo("--slots 1 --memory 1700M");
        assertThat(after(run(1000, "1700M"))).isEqualTo("--slots 1 --memory 1500M");
    }

    @Test
    void theSitesMaximumIsNotPassed() throws IOException {
        assertThat(after(run(2000, "2000M").memoryLimit("2000M", true).killed(Reason.MEMORY_LIMIT)))
                .isEqualTo("--memory 2000M");
        assertThat(node.errors).contains("the site allows no more");
        assertThat(after(run(1000, "2000M"))).isEqualTo("--memory 2000M");
    }

    @Test
    void theNewestRunGivesTheDialect() throws IOException {
        assertThat(after(run(1000, "8G"), within("8h", run(1000, "8G").from(Scheduler.SLURM, "7"))))
                .isEqualTo("--mem=1700M --time=0:10:00");
        // Slurm's backfill gives a year to a job that has no time limit.
        assertThat(after(within("365d", run(1000, "8G").from(Scheduler.SLURM, "8"))))
                .isEqualTo("--mem=1500M");
    }

    @Test
    void aJobOfSeveralNodesIsOneRunAndCountsOnlyIfAllOfThemCompleted() {
        Suggestion suggestion = new Suggestion();
        JobRecord small = run(10, "8G").on("n1", "n[1-2]").record();
        SampleJob large = run(1000, "8G").on("n2", "n[1-2]");
        suggestion.add(WholeJob.of(List.of(small, large.record())));
        suggestion.add(WholeJob.of(List.of(small)));
        assertThat(suggestion.options()).isEmpty();
        suggestion.add(WholeJob.of(List.of(small, large.record())));
        suggestion.add(WholeJob.of(
                List.of(small, large.ended(Verdict.of(Reason.COMPLETED), 1).record())));
        assertThat(suggestion.options()).isEqualTo("--mem=1700M");
    }

    @Test
    void anOwnerMayNameThemselvesAndANameHasNoWildcards() throws IOException {
        assertThat(after(run(1000, "8G"), run(1000, "8G"))).isEqualTo("--memory 1700M");
        assertThat(node.run("suggest --name align --user alice")).isEqualTo("--memory 1700M\n");
        assertThat(node.run("suggest --name al*")).isEmpty();
    }

    @Test
    void onlyTheCallersOwnRunsCount() throws IOException {
        assertThat(after(run(1000, "8G").of("bob", BOB), run(1000, "8G").of("bob", BOB)))
                .isEmpty();
        assertThatThrownBy(() -> node.run("suggest --name align --user bob")).isInstanceOf(Refusal.class);
        node.uid = Uid.ROOT;
        assertThat(node.run("suggest --name align --user bob")).isEqualTo("--memory 1700M\n");
        assertThat(node.run("suggest --name align --user bob --since 2030-01-01"))
                .isEmpty();
        assertThat(after()).isEmpty();
    }

    @Test
    void aNameIsOnlyText() throws IOException {
        String name = "$(id)\033[2J\n";
        node.ended(SampleRuns.run(name, 1000, "8G"), SampleRuns.run(name, 1000, "8G"));
        assertThat(node.run("suggest --name " + name)).isEqualTo("--memory 1700M\n");
        assertThat(node.errors).doesNotContain("\033").hasLineCount(1);
    }

    @Test
    void theSummaryByNameGivesTheSameMemory() throws IOException {
        node.ended(SampleRuns.ofEveryKind().toArray(SampleJob[]::new));
        assertThat(node.json("history --summary --by NAME"))
                .hasSize(25)
                .allSatisfy(group -> assertThat(
                                node.run("suggest --name " + group.path("name").asText()))
                        .contains("--memory "
                                + Dialect.roundedUp(new Size(
                                        group.path("enough_memory_bytes").asLong())) + " "));
    }
}

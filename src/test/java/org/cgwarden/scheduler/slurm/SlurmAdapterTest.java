package org.cgwarden.scheduler.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import com.google.common.collect.Iterables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.scheduler.Allocation;
import org.cgwarden.scheduler.Fixtures;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SlurmAdapterTest {
    private static final String REST = "|node[1-3]|1|0:0|N/A|N/A|N/A|0:00|N/A|N/A|(null)\n";
    private static final Instant ENDED = Instant.ofEpochSecond(1_700_000_100);

    private final Fixtures slurm = new Fixtures();
    private final List<Runnable> afterGrace = new ArrayList<>();
    private final SlurmAdapter adapter = new SlurmAdapter(() -> Fixtures.SETTINGS, slurm, afterGrace::add);
    private final Map<String, String> env = new HashMap<>(Map.of(
            "SLURM_JOB_ID", "8",
            "SLURM_JOB_USER", "ada",
            "SLURM_JOB_PARTITION", "batch",
            "SLURM_JOB_RESTART_COUNT", "0",
            "SLURM_JOB_CPUS_PER_NODE", "2",
            "SLURM_NODELIST", "node3",
            "SLURMD_NODENAME", "node3",
            "SLURM_CONF", "/opt/slurm.conf"));

    private void list(String state, String time, String memory) {
        slurm.answer("squeue", 0, "8|8|N/A|" + state + "|1|node1|" + time + "|" + memory + REST);
    }

    private void list(String state) {
        list(state, "5:00", "100M|cpu=2,mem=100M,node=1");
    }

    private JobFacts started() {
        list("RUNNING|None|0|0");
        return Fixtures.facts(adapter.describe(env));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "2; 100M|cpu=2,mem=100M,node=1,billing=2; 100 MiB",
                "2; 100M|cpu=2,mem=200M,node=1; 200 MiB",
                "1,2(x2); 100M|cpu=5,mem=500M,node=3; 200 MiB",
                "1,2(x2); 1G|cpu=5,mem=3G,node=3; 1 GiB",
                "2(x2); 1152M|cpu=4,mem=2.25G,node=2; 1152 MiB",
                "2(x2); 200M|cpu=8,mem=800M,node=2; 400 MiB",
                "2; 0|cpu=2,mem=16000M,node=1,gres/gpu=1; 15.6 GiB",
                "2(x3); 0|cpu=6,mem=4G,node=3; 3 GiB",
                "2; 0|cpu=2,mem=1M,node=1;",
                "2(x3); 0|cpu=6,mem=3M,node=3;",
                "2; 0|cpu=2,node=1;"
            })
    void memoryIsThisNodesShare(String counts, String fields, @Nullable String expected) {
        env.put("SLURM_JOB_CPUS_PER_NODE", counts);
        slurm.answer("scontrol", 0, """
                JobId=8 JobName=x
                     Nodes=node3 CPU_IDs=0 Mem=99999 GRES=
                     Nodes=node[1-2] CPU_IDs=0-1 Mem=512 GRES=
                     Nodes=node3 CPU_IDs=0-1 Mem=3072 GRES=
                """);
        list("RUNNING|None|0|0", "5:00", fields);

        LimitValues.Memory memory = adapter.describe(env).limits().memory();
        assertThat(memory == null ? null : memory.total(2).toString()).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"5:00, 5m", "2:00:30, 2h30s", "1-02:00:00, 26h", "UNLIMITED, unlimited", "NOT_SET, unlimited"})
    void theTimeLimitIsSlurmsToEnforce(String field, String expected) {
        list("RUNNING|None|0|0", field, "0|cpu=2,node=1");

        Allocation job = adapter.describe(env);
        assertThat(job.limits().wallTime()).isEqualTo(Span.parse(expected));
        assertThat(job.origin().enforcesWallTime()).isTrue();
    }

    @Test
    void theTaskThatHasItsArraysNumberIsPickedFromAllTasks() {
        slurm.answer("squeue", 0, """
                80|8|1|RUNNING|None|0|0|1|node1|5:00|9G|cpu=2,mem=9G,node=1|node3|1|0:0|N/A|N/A|N/A|0:00|N/A|N/A|(null)
                8|8|4|RUNNING|None|0|0|1|node1|5:00|1G|cpu=2,mem=1G,node=1|node3|1|0:0|N/A|N/A|N/A|0:00|N/A|N/A|a|b
                """);

        Allocation job = adapter.describe(env);
        assertThat(List.of(job.id().text(), job.origin().nativeId().text())).containsExactly("8_4", "8");
        assertThat(job.limits().memory()).isEqualTo(new LimitValues.Memory(Size.parse("1G"), false));
        assertThat(slurm.environments)
                .containsExactly(Map.of("SLURM_CONF", "/opt/slurm.conf", "SLURM_TIME_FORMAT", "%s"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"4(x3); 4", "4(x2),1; 1", "1,6(x2); 6"})
    void slotsAreThisNodes(String counts, int expected) {
        list("RUNNING|None|0|0");

        env.put("SLURM_JOB_CPUS_PER_NODE", counts);

        assertThat(adapter.describe(env).limits().slots()).isEqualTo(expected);
    }

    @Test
    void aNameIsKeptUnlessItForgesARow() {
        String row = "8|8|N/A|RUNNING|None|0|0|1|node1|5:00|1G|cpu=2,mem=1G,node=1"
                + REST.replace("(null)", "physics|(null)|OK|1|N/A|N/A|a|b");
        slurm.answer("squeue", 0, row);
        assertThat(adapter.describe(env).labels()).isEqualTo(new Labels("a|b", "physics", null));

        slurm.answer("squeue", 0, row + row);
        assertThat(adapter.describe(env).labels()).isEqualTo(Labels.NONE);
        assertThat(Iterables.getLast(slurm.commands)).doesNotContain("Name");
    }

    @ParameterizedTest
    @CsvSource({
        "hold, ./hold, false",
        "a|b, a|b, false",
        "mine, (null), true",
        "mine, /bin/bash, true",
        "sh, /bin/bash, true"
    })
    void aJobWithoutAScriptIsAnAllocationUnlessSrunNamedIt(String name, String command, boolean allocation) {
        String labels = "(null)|(null)|OK|1|N/A|N/A|" + name + "\u001f" + command;
        slurm.answer(
                "squeue", 0, "8|8|N/A|RUNNING|None|0|0|0|node3|5:00|0|cpu=2,node=1" + REST.replace("(null)", labels));

        Allocation job = adapter.describe(env);
        assertThat(job.labels().name()).isEqualTo(name);
        assertThat(job.origin().context().containsKey(Origin.ALLOCATION)).isEqualTo(allocation);
    }

    @ParameterizedTest
    @CsvSource({
        "COMPLETED|None|0|0:0, false, 0",
        "FAILED|NonZeroExitCode|0|3:0, false, 3",
        "CANCELLED|None|0|0:0, true, 0",
        "TIMEOUT|TimeLimit|0|0:15, true, 143",
        "RUNNING|None|0|0:0,,",
        "COMPLETED|None|1|0:0,,"
    })
    void slurmTellsHowThisAttemptEndedAfterItsEpilog(
            String state, @Nullable Boolean bySlurm, @Nullable Integer status) {
        JobFacts job = started();
        list(state);

        Optional<SchedulerExit> exit =
                Optional.ofNullable(adapter.schedulerStatus(job, false).exit());
        assertThat(exit.map(SchedulerExit::byScheduler).orElse(null)).isEqualTo(bySlurm);
        assertThat(exit.map(SchedulerExit::exitStatus).orElse(null)).isEqualTo(status);
    }

    @ParameterizedTest
    @CsvSource({"Job has already finished for job 8", "job notify failure: Job/step already completing or completed"})
    void aJobThatWasCancelledMeanwhileIsNoFailure(String answer) {
        SlurmClient client = adapter.client(env);
        slurm.answer("scontrol", 1, answer);
        assertThatCode(() -> client.requeue(new JobId("8"))).doesNotThrowAnyException();

        slurm.answer("scontrol", 1, "Access/permission denied");
        assertThatThrownBy(() -> client.requeue(new JobId("8"))).hasMessageContaining("denied");
    }

    @Test
    void anIdThatIsNoNumberReachesNoCommand() {
        env.put("SLURM_JOB_ID", "8 --all");

        assertThatThrownBy(() -> adapter.describe(env)).hasMessageContaining("not a number");
        assertThat(slurm.commands).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "RUNNING|None|0|0, LISTED",
        "SUSPENDED|None|0|0, SUSPENDED",
        "COMPLETING|None|1|0, LISTED",
        "RUNNING|None|1|0, GONE",
        "PENDING|BeginTime|1|0, GONE",
        "TIMEOUT|TimeLimit|0|15, GONE"
    })
    void aJobIsGoneOnlyWhenThisAttemptIsOver(String state, Listing expected) {
        JobFacts job = started();
        list(state);

        assertThat(adapter.schedulerStatus(job, false).listing()).isEqualTo(expected);
    }

    @Test
    void aControllerThatIsDownProvesNothing() {
        JobFacts job = started();
        slurm.answer("squeue", 1, "slurm_load_jobs error: Unable to contact slurm controller (connect failure)\n");
        assertThat(adapter.schedulerStatus(job, false).listing()).isEqualTo(Listing.UNKNOWN);
        assertThat(adapter.ending(env, job)).isEqualTo(SchedulerExit.UNKNOWN);
        assertThatThrownBy(() -> adapter.describe(env))
                .isInstanceOfSatisfying(
                        Refusal.class, e -> assertThat(e.fault()).isEqualTo(Refusal.Fault.NODE));

        slurm.answer("squeue", 1, "slurm_load_jobs error: Invalid job id specified\n");
        assertThat(adapter.schedulerStatus(job, false).listing()).isEqualTo(Listing.GONE);
    }

    @ParameterizedTest
    @CsvSource({
        "0, COMPLETING|None|0|0, false, 0",
        "768, COMPLETING|NonZeroExitCode|0|768, false, 3",
        "9, COMPLETING|JobLaunchFailure|0|9, false, 137",
        "253, COMPLETING|OutOfMemory|0|253, false,",
        "0, COMPLETING|None|0|15, true, 143",
        "0, COMPLETING|TimeLimit|0|0, true, 0",
        "0, COMPLETING|None|1|0, true, 0"
    })
    void theEpilogTellsSlurmsDoingFromTheJobsOwn(
            String status, String state, boolean bySlurm, @Nullable Integer exitStatus) {
        JobFacts job = started();
        list(state);
        env.put("SLURM_JOB_EXIT_CODE", status);

        SchedulerExit ending = adapter.ending(env, job);
        assertThat(ending.byScheduler()).isEqualTo(bySlurm);
        assertThat(ending.exitStatus()).isEqualTo(exitStatus);
    }

    @ParameterizedTest
    @CsvSource({"RUNNING, false", "COMPLETING, true"})
    void theStateAtTheScriptsEndSparesTheEpilogItsQuestion(String state, boolean bySlurm) {
        JobFacts job = started();
        list(state + "|None|0|0");
        adapter.scriptEnded(job);
        env.put("SLURM_JOB_EXIT_CODE", "0");

        assertThat(adapter.ending(env, job).byScheduler()).isEqualTo(bySlurm);
        assertThat(slurm.commands).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "0; COMPLETING|None|0|0:15; it was cancelled",
                "0; COMPLETING|TimeLimit|0|0:15; its time ran out",
                "0; COMPLETING|None|1|0:0; it was requeued",
                "0; NODE_FAIL|NodeDown|0|0; one of its nodes failed",
                "1; COMPLETING|NodeDown|0|0:1; one of its nodes failed",
                "1; PENDING|None|1|0:0; one of its nodes failed, and it was requeued"
            })
    void whyItWasStoppedIsToldWhetherOrNotTheScriptEndedHere(String status, String state, String why) {
        JobFacts job = started();
        list(state);
        env.put("SLURM_JOB_EXIT_CODE", status);
        SchedulerExit elsewhere = adapter.ending(env, job);
        adapter.scriptEnded(job);

        assertThat(List.of(elsewhere, adapter.ending(env, job))).allSatisfy(exit -> {
            assertThat(exit.byScheduler()).isTrue();
            assertThat(exit.detail())
                    .isEqualTo(why == null ? null : why.equals("its time ran out") ? Detail.TIMED_OUT : Detail.of(why));
        });
    }

    @ParameterizedTest
    @CsvSource({
        "COMPLETED|None|0|0, 1700000100, true",
        "CANCELLED|None|0|15, 1700000100, true",
        "COMPLETING|None|0|0, 1700000100, true",
        "COMPLETING|None|0|0, 99999999999, false",
        "COMPLETING|None|0|0, Unknown, false",
        "RUNNING|None|0|0, 1700000100, false",
        "SUSPENDED|None|0|0, 1700000100, false",
        "PENDING|BeginTime|0|0, 1700000100, false",
        "COMPLETING|None|1|0, 1700000100, false",
        "COMPLETED|None|1|0, 1700000100, false"
    })
    void theEndTimeIsToldOnlyForThisAttemptOnceItIsOver(String state, String endTime, boolean told) {
        JobFacts job = started();
        String rest = REST.replace("N/A|N/A|0:00", "1700000000|" + endTime + "|1:40");
        slurm.answer("squeue", 0, "8|8|N/A|" + state + "|1|node1|5:00|0|cpu=2,node=1" + rest);

        assertThat(List.of(
                        adapter.schedulerStatus(job, false),
                        adapter.ending(env, job).schedulerStatus()))
                .allSatisfy(
                        schedulerStatus -> assertThat(schedulerStatus.endedAt()).isEqualTo(told ? ENDED : null));
    }

    @Test
    void aNewerEpilogIsToldTheEndOfARequeuedAttempt() {
        JobFacts job = started();
        list("COMPLETING|None|1|0:0");
        showAsJson("[\"PENDING\", \"COMPLETING\"]");

        assertThat(adapter.ending(env, job).schedulerStatus().endedAt()).isEqualTo(ENDED);
    }

    /** Slurm 23.02 gives one word, and later releases a list. */
    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "[\"COMPLETED\", \"COMPLETING\"]; false; 1",
                "[\"CANCELLED\", \"COMPLETING\"]; true; 2",
                "\"COMPLETING\"; false; 2",
                "[cut short; false; 2"
            })
    void aNewerSlurmTellsTheStateBeneathCompleting(String state, boolean bySlurm, int calls) {
        JobFacts job = started();
        list("COMPLETING|None|0|0:0");
        showAsJson(state);
        slurm.commands.clear();

        SchedulerExit exit = adapter.ending(env, job);
        assertThat(exit.byScheduler()).isEqualTo(bySlurm);
        assertThat(exit.schedulerStatus().endedAt()).isEqualTo(ENDED);
        assertThat(exit.schedulerStatus().timeLimit()).isEqualTo(Span.seconds(300));
        assertThat(slurm.commands).hasSize(calls);
    }

    /** The first task is another of the same array, and its name tries to pass for a state. */
    private void showAsJson(String state) {
        env.put("SLURM_JOB_EXIT_CODE", "0");
        env.put("SLURM_JOB_END_TIME", "1700000100");
        slurm.answer("scontrol", 0, """
                {"jobs": [
                  {"job_id": 80, "name": "\\"job_id\\": 8", "job_state": ["CANCELLED"], "restart_cnt": 0},
                  {"job_id": 8, "job_state": %s, "restart_cnt": 0, "suspend_time": {"number": 0},
                   "time_limit": {"set": true, "number": 5}, "end_time": {"set": true, "number": 1700000100}}]}
                """.formatted(state));
    }

    @ParameterizedTest
    @CsvSource({
        "slurmdbd, node3, 8.batch, true",
        "slurmdbd, node3, 8.extern, false",
        "slurmdbd, node1, 8.batch, false",
        "none, node3, 8.batch, false"
    })
    void anOlderSlurmThatKeepsAccountsShowsAScriptWhoseEndNobodyReported(
            String accounts, String batchHost, String step, boolean bySlurm, @TempDir Path etc) throws IOException {
        Path conf =
                Files.writeString(etc.resolve("slurm.conf"), "AccountingStorageType=accounting_storage/" + accounts);
        env.put("SLURM_CONF", conf.toString());
        JobFacts job = started();
        slurm.answer("squeue", 0, "8|8|N/A|COMPLETING|None|0|0|1|" + batchHost + "|5:00|0|cpu=2,node=1" + REST + step);
        env.put("SLURM_JOB_EXIT_CODE", "0");

        assertThat(adapter.ending(env, job).byScheduler()).isEqualTo(bySlurm);
    }

    @Test
    void aLateKillNoteLeavesTheNextAttemptAlone() {
        JobRecord killed = mock(JobRecord.class);
        JobFacts job = started();
        when(killed.facts()).thenReturn(job);
        list("RUNNING|None|1|0", "5:00", "0|cpu=4,node=2");

        adapter.noteKill(killed, Reruns.NONE);
        assertThat(slurm.commands).allMatch(command -> command.startsWith("/bin/squeue "));
    }

    @Test
    void stepsWithoutAScriptAreKilledOnlyAfterTheirEpilogCouldSpeak() {
        JobRecord killed = mock(JobRecord.class);
        JobFacts job = started();
        when(killed.facts()).thenReturn(job);
        slurm.answer("squeue", 0, "8|8|N/A|RUNNING|None|0|0|0|node1|5:00|0|cpu=4,node=2" + REST + "8.0\n8.extern\n");
        slurm.answer("scontrol", 0, "");
        slurm.answer("scancel", 0, "");

        adapter.noteKill(killed, Reruns.NONE);
        adapter.noteKill(killed, Reruns.NONE);
        assertThat(slurm.commands).noneMatch(command -> command.contains("scancel"));
        slurm.commands.clear();
        afterGrace.forEach(Runnable::run);
        assertThat(slurm.commands).containsExactly("/bin/scancel --signal=KILL 8.0");
    }
}

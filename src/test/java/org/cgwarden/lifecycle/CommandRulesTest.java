package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.observe.Snapshot;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The commands of {@code run} and {@code exec}, and what their launchers are told. */
class CommandRulesTest {
    private static final Origin GRID_ENGINE =
            new Origin(Scheduler.GRIDENGINE, new JobId("7"), true, null, null, Map.of());
    private static final CommandExit KILLED = CommandExit.ofWaitStatus(9, true, Scene.START);

    private final Scene scene = Scene.prologued(GRID_ENGINE, new Home.Owned());

    private static ProcessIdentity process(int pid) {
        return new ProcessIdentity(new Pid(pid), 1);
    }

    private void exec(int number) {
        RequestId id = new RequestId(HexFormat.of().toHexDigits((long) number));
        scene.send(new Event.Join(
                new Command(id, process(1000 + number), false, process(5000 + number)),
                CgroupPaths.NONE,
                null,
                JoinOptions.NONE));
    }

    private void report(CommandExit exit, boolean schedulerMayKill) {
        scene.exit();
        scene.send(new Event.Exited(Scene.REQUEST, Scene.LAUNCHER.pid(), exit, (used, limit) -> schedulerMayKill));
    }

    @Test
    void aRequestsIdBelongsToOneLauncherAndOneChild() {
        scene.join();
        scene.join();

        for (Command other : List.of(
                new Command(Scene.REQUEST, process(7), false, Scene.CHILD),
                new Command(Scene.REQUEST, Scene.LAUNCHER, false, process(7)))) {
            assertThatThrownBy(() -> scene.send(new Event.Join(other, CgroupPaths.NONE, null, JoinOptions.NONE)))
                    .hasMessageContaining("another command");
        }
    }

    @Test
    void aJobThatIsFullOfCommandsLooksForDeadLaunchersBeforeItRefusesOne() {
        Event next = new Event.Join(null, CgroupPaths.NONE, null, JoinOptions.NONE);
        assertThat(next.parts(scene.job)).isEmpty();
        IntStream.rangeClosed(1, CommandRules.MOST).forEach(this::exec);
        assertThat(next.parts(scene.job)).contains(Snapshot.Part.COMMANDS);

        exec(1);
        assertThatThrownBy(() -> exec(2000)).hasMessageContaining("already runs 1024 commands");
        scene.running.put(process(1001), false);
        exec(2000);
        assertThat(scene.job.commands()).hasSize(CommandRules.MOST);
    }

    @ParameterizedTest
    @CsvSource({"1150, false", "1151, true"})
    void aCommandThatUsedMoreCpuTimeThanItsJobHasLeftIt(long millis, boolean escaped) {
        scene.join();
        scene.at(2);
        scene.cpu = Span.seconds(1);

        report(CommandExit.ofWaitStatus(0, true, scene.now).having(Span.millis(millis)), false);

        assertThat(scene.record().has(Warning.Kind.ESCAPED)).isEqualTo(escaped);
        assertThat(scene.job.observation().joined().processes()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "5, 9, false, CPU_TIME_LIMIT, true",
        "5, 24, false, CPU_TIME_LIMIT, true",
        "5, 35072, true, CPU_TIME_LIMIT, true",
        "4, 35072, true, CPU_TIME_LIMIT, false",
        "5, 35072, false, COMPLETED, true",
        "4, 9, false, SIGNALLED, true",
        "4, 24, false, SIGNALLED, true"
    })
    void aSchedulersOwnCpuLimitEndsTheJobAsOursWould(
            int used, int waitStatus, boolean mayKill, Reason reason, boolean certain) {
        scene.join();
        scene.at(6);
        scene.cpu = Span.seconds(used);

        report(CommandExit.ofWaitStatus(waitStatus, true, scene.now), mayKill);

        assertThat(scene.job.outcome().reason()).isEqualTo(reason);
        assertThat(scene.job.outcome().certain()).isEqualTo(certain);
        assertThat(scene.job.isRunning()).isEqualTo(reason != Reason.CPU_TIME_LIMIT);
    }

    @Test
    void noOtherCommandIsCutShortOnAGuess() {
        scene.join();
        exec(1);

        report(KILLED, true);

        assertThat(scene.job.outcome()).isEqualTo(Verdict.by(Reason.SIGNALLED, "SIGKILL"));
    }

    @ParameterizedTest
    @CsvSource({"true, 11, true", "true, 9, false", "false, 11, false"})
    void aSigkillPastTheWallLimitMayBeAnEarlierAgents(boolean takenOver, int at, boolean blamed) {
        Scene run = new Scene();
        run.exit();
        run.at(12);
        if (takenOver) {
            run.takeOver();
        }

        run.report(Scene.LAUNCHER.pid(), 9, at);

        assertThat(run.verdict())
                .isEqualTo(blamed ? Verdict.probably(Reason.WALL_TIME_LIMIT) : Verdict.by(Reason.SIGNALLED, "SIGKILL"));
    }

    @Test
    void aCommandThatEndedWithItsLauncherWhileNoAgentRanIsKnownOnlyByTheSchedulersStatus() {
        scene.join();
        scene.exit();
        scene.takeOver();
        assertThat(scene.job.outcome()).isNull();

        scene.running.put(Scene.LAUNCHER, false);
        scene.takeOver();
        assertThat(scene.job.outcome().reason()).isEqualTo(Reason.ABANDONED);
        assertThat(scene.job.commands()).isEmpty();

        scene.epilog(SchedulerExit.ofWaitStatus(3 << 8));
        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.COMPLETED));
        assertThat(scene.job.exitStatus()).isEqualTo(3);
    }

    @ParameterizedTest
    @CsvSource({
        "true, true, ENDED_BY_SCHEDULER, true",
        "false, true, ABANDONED, true",
        "false, false, ENDED_BY_SCHEDULER, false"
    })
    void anEpilogThatComesBeforeACommandsReportSaysSo(
            boolean childRuns, boolean launcherRuns, Reason reason, boolean certain) {
        scene.join();
        scene.running.putAll(Map.of(Scene.CHILD, childRuns, Scene.LAUNCHER, launcherRuns));

        scene.epilog(SchedulerExit.UNKNOWN);

        assertThat(scene.verdict().reason()).isEqualTo(reason);
        assertThat(scene.verdict().certain()).isEqualTo(certain);
    }

    @Test
    void theVictimOfAnOomKillInAJobThatGoesOnIsToldWhyAndThatOutranksTheSchedulersWord() {
        scene.send(new Event.Join(null, CgroupPaths.NONE, null, new JoinOptions(OnOom.PROCESS, null, null)));
        scene.join();
        assertThat(LauncherReply.whileRunning(scene.job, KILLED, scene.now, Instant.EPOCH))
                .isEqualTo(new LauncherReply(137, null));
        scene.oom = new OomEvidence(scene.now, null, null, 1L, true, false);
        report(KILLED, false);

        assertThat(LauncherReply.whileRunning(scene.job, KILLED, scene.now, Instant.EPOCH)
                        .toTell()
                        .endedAs(Reason.MEMORY_LIMIT))
                .isTrue();
        assertThat(LauncherReply.whileRunning(
                        scene.job, CommandExit.ofWaitStatus(0, true, scene.now), scene.now, Instant.EPOCH))
                .isEqualTo(new LauncherReply(0, null));
        scene.epilog(SchedulerExit.UNKNOWN.causedByScheduler(null));
        assertThat(scene.verdict().reason()).isEqualTo(Reason.MEMORY_LIMIT);
    }

    @ParameterizedTest
    @CsvSource({
        "COMPLETED, 0, 0, 0, false", "COMPLETED, 0, 1, 0, true", "SIGNALLED, 9, 0, 137, false",
                "RELEASED, 9, 0, 137, false",
        "ABANDONED, 9, 0, 137, true", "ABANDONED, 256, 0, 1, false", "LOST, 0, 0, 0, true", "KILLED, 0, 0, 137, true"
    })
    void aLauncherIsToldOnlyOfWhatItsStatusDoesNotShow(
            Reason reason, int waitStatus, long oomKills, int status, boolean told) {
        Scene run = new Scene(Mode.ENFORCE, OnOom.PROCESS);
        run.oom = new OomEvidence(null, null, null, oomKills, false, false);
        run.send(new Event.Stop(Verdict.of(reason)));

        LauncherReply reply = LauncherReply.of(run.record(), CommandExit.ofWaitStatus(waitStatus, true, run.now));

        assertThat(reply).isEqualTo(new LauncherReply(status, told ? run.record() : null));
    }

    @Test
    void onlyTheCommandOfARunEndsItsJob() {
        Scene run = new Scene();
        Scene exec = Scene.prologued(null, new Home.Owned());
        exec.join();

        assertThat(run.job.endsWith(Scene.REQUEST)).isTrue();
        assertThat(run.job.endsWith(new RequestId("f".repeat(16)))).isFalse();
        assertThat(exec.job.endsWith(Scene.REQUEST)).isFalse();
    }
}

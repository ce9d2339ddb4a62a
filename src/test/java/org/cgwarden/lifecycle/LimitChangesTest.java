package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Maps;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.IdleThresholds;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Updates, joins and changes from outside, in a job of one slot on CPU 0. */
class LimitChangesTest {
    private static final Size MEMORY = Size.mebibytes(64);
    private static final Size MORE = Size.mebibytes(100);

    private Scene scene = new Scene();

    private static LimitValues change(
            @Nullable Size memory,
            @Nullable Size swap,
            @Nullable Integer cpu,
            @Nullable Integer soft,
            @Nullable Integer wall,
            @Nullable Count pids) {
        Function<@Nullable Integer, @Nullable Span> time = seconds -> seconds == null ? null : Span.seconds(seconds);
        return new LimitValues(
                null,
                memory == null ? null : new LimitValues.Memory(memory, false),
                swap,
                time.apply(cpu),
                time.apply(soft),
                time.apply(wall),
                pids);
    }

    private void see(@Nullable String cpus, @Nullable Size memory, @Nullable Count pids) {
        scene.inForce = new KernelLimits(cpus == null ? null : CpuSet.parse(cpus), memory, null, pids);
        scene.look();
    }

    private void joinIn(Controller... held) {
        scene.schedulers = new Snapshot.SchedulersCgroups(1, Span.ZERO);
        scene.send(new Event.Join(
                null, new CgroupPaths(Maps.asMap(Set.of(held), any -> Path.of("/theirs"))), null, JoinOptions.NONE));
    }

    private void startUnder(Scheduler scheduler, Mode mode) {
        scene = new Scene(mode, OnOom.JOB, new Origin(scheduler, new JobId("7"), false, null, null, Map.of()));
    }

    @ParameterizedTest
    @CsvSource({"2,,, 2 s of CPU time", ",2,, 2 s of CPU time", ",,3, 3 s of wall time"})
    void aLimitThatWouldEndTheJobIsRefused(
            @Nullable Integer cpu, @Nullable Integer soft, @Nullable Integer wall, String used) {
        scene.at(3);
        scene.cpu = Span.seconds(2);

        assertThatThrownBy(() -> scene.send(new Event.Update(change(null, null, cpu, soft, wall, null))))
                .hasMessageContaining("already used " + used);
        scene.send(new Event.Update(change(MORE, MORE, 3, 3, 4, new Count(9))));
        assertThat(scene.job.writes()).isEqualTo(1);
    }

    @Test
    void anUpdateComesTooLateForAJobThatHasReachedItsLimit() {
        scene.at(11);

        scene.send(new Event.Update(change(null, null, null, null, 60, null)));

        assertThat(scene.verdict()).isEqualTo(Verdict.of(Reason.WALL_TIME_LIMIT));
        assertThat(scene.job.writes()).isZero();
    }

    @Test
    void whileAnUpdateIsWrittenTheKernelMayBeAheadOfTheJob() {
        scene.send(new Event.Update(LimitValues.NONE));
        see("0", MORE, null);
        scene.send(new Event.Updated(scene.job.limits().withMemory(new Limit<>(MORE, Source.REQUEST, false))));

        assertThat(scene.job.warnings()).isEmpty();
        assertThat(scene.log())
                .contains("INFO now has memory 100 MiB, CPU time 5 s, wall time 10 s and pids unlimited");
    }

    @Test
    void aLimitThatTheSchedulerHoldsCannotBeUpdated() {
        startUnder(Scheduler.SLURM, Mode.ENFORCE);
        joinIn(Controller.MEMORY, Controller.PIDS);

        for (LimitValues refused : List.of(
                change(MORE, null, null, null, null, null),
                change(null, MORE, null, null, null, null),
                change(null, null, null, null, null, new Count(9)))) {
            assertThatThrownBy(() -> scene.send(new Event.Update(refused))).hasMessageContaining("change it there");
        }
        scene.send(new Event.Update(change(null, null, 60, null, null, null)));
        assertThatThrownBy(scene::join).hasMessageContaining("start the process through the scheduler");
    }

    @Test
    void theRecordShowsTheLatestChangeFromOutsideOfEachKind() {
        see("0", MEMORY, Count.UNLIMITED);
        assertThat(scene.job.warnings()).isEmpty();

        see("0-1", Size.mebibytes(80), new Count(9));
        see("0-1", MORE, new Count(9));

        assertThat(scene.job.warnings())
                .containsExactly(
                        Warning.memoryChanged(Size.mebibytes(80), MORE),
                        Warning.pidsChanged(Count.UNLIMITED, new Count(9)),
                        Warning.cpusChanged(CpuSet.of(0), CpuSet.of(0, 1)));
        assertThat(scene.job.limits().memory()).isEqualTo(new Limit<>(MORE, Source.OUTSIDE, false));
        assertThat(scene.job.limits().pids()).isEqualTo(new Limit<>(new Count(9), Source.OUTSIDE, false));
        assertThat(scene.job.cpus()).isEqualTo(CpuSet.of(0));
        assertThat(scene.job.meter().widest()).isEqualTo(2);
        assertThat(scene.log()).filteredOn(line -> line.startsWith("WARN")).hasSize(3);
    }

    @Test
    void cpusThatTheKernelTookOrAnEarlierAgentLeftHalfMovedAreNoChangeFromOutside() {
        scene.inForce = new KernelLimits(CpuSet.of(1), MEMORY, null, null);
        scene.takeOver();
        scene.node = new Snapshot.Node(
                CpuSet.of(1, 2), CpuSet.of(1, 2), Span.seconds(3600), 1, true, IdleThresholds.BUILT_IN);
        see("1-2", MEMORY, null);

        assertThat(scene.job.warnings()).isEmpty();
        assertThat(scene.job.strayCpus()).isEqualTo(CpuSet.of(1, 2));
    }

    @Test
    void theLimitsOfAJobThatHasLostItsStateAreItsCgroups() {
        scene.update(Limits.none(Source.LOST_STATE));
        see("0", MORE, new Count(9));

        assertThat(List.of(
                        scene.job.limits().memory().source(),
                        scene.job.limits().pids().source()))
                .containsOnly(Source.OWN_CGROUP);
        assertThat(scene.job.warnings()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"ENFORCE", "AUDIT"})
    void aWatchedJobShowsItsSchedulersLimits(Mode mode) {
        startUnder(Scheduler.SLURM, mode);
        joinIn(Controller.CPUSET, Controller.MEMORY, Controller.PIDS);
        scene.inForce = new KernelLimits(CpuSet.of(1), MORE, Size.ZERO, null);
        scene.send(new Event.Joined(false));
        scene.send(new Event.Rebind(CpuSet.of(0), true));

        Source slurms = Source.cgroupOf(Scheduler.SLURM);
        assertThat(scene.job.limits().memory()).isEqualTo(new Limit<>(MORE, slurms, false));
        assertThat(scene.job.limits().swap()).isEqualTo(new Limit<>(Size.ZERO, slurms, false));
        assertThat(scene.job.limits().pids().source()).isEqualTo(mode == Mode.AUDIT ? Source.REQUEST : slurms);
        assertThat(scene.job.cpus()).isEqualTo(CpuSet.of(1));
        assertThat(scene.job.marks()).contains(Job.Mark.CPUS_CHOSEN).doesNotContain(Job.Mark.SCATTERED);
        assertThat(scene.job.warnings()).isEmpty();
        assertThat(scene.record().watched()).isTrue();
    }

    @ParameterizedTest
    @CsvSource({"LSF, false, true", "LSF, true, true", "SLURM, false, false", "SLURM, true, false"})
    void aMemoryLimitThatLsfsCgroupLacksIsSaidNotToHold(Scheduler scheduler, boolean hasController, boolean warned) {
        startUnder(scheduler, Mode.ENFORCE);
        joinIn(Controller.MEMORY);
        scene.inForce = new KernelLimits(null, hasController ? Size.UNLIMITED : null, null, null);
        scene.send(new Event.Joined(false));

        assertThat(scene.job.warnings()).isEqualTo(warned ? List.of(Warning.memoryLimitNotHeld(MEMORY)) : List.of());
        assertThat(scene.job.limits().memory().isSet()).isFalse();
    }

    @Test
    void aMoveIsLoggedAndProcessesAreGatheredUntilTheLastBindIsDone() {
        scene.send(new Event.Rebind(CpuSet.of(0), false));
        assertThat(scene.job.is(Job.Mark.SCATTERED)).isFalse();
        scene.send(new Event.Rebind(CpuSet.of(1), true));
        scene.finish(Task.BIND);
        assertThat(scene.job.is(Job.Mark.SCATTERED)).isTrue();

        for (int tries = 0; tries < 2; tries++) {
            scene.send(new Event.Failed(Task.BIND, new IllegalStateException("busy")));
        }
        scene.at(1);
        scene.look();
        scene.finish(Task.BIND);

        assertThat(scene.job.is(Job.Mark.SCATTERED)).isFalse();
        assertThat(scene.log())
                .endsWith("INFO moves from CPUs 0 to 1", "WARN: busy; trying on")
                .hasSize(3);
    }

    @ParameterizedTest
    @CsvSource({"1, 1, true", "0, 0, true", "0-1, 0, false", "5, 0, false"})
    void aJobFollowsItsSchedulersBindingToUsableCpusAndNoMoreThanItsSlots(
            String affinity, String cpus, boolean chosen) {
        scene.send(new Event.Join(null, CgroupPaths.NONE, CpuSet.parse(affinity), JoinOptions.NONE));

        assertThat(scene.job.cpus()).isEqualTo(CpuSet.parse(cpus));
        assertThat(scene.job.is(Job.Mark.CPUS_CHOSEN)).isEqualTo(chosen);
        assertThat(scene.begun.contains(Task.BIND)).isEqualTo(cpus.equals("1"));
    }

    @Test
    void onceTheSchedulerHasChosenAFurtherProcessOnlyAddsCpus() {
        scene.send(new Event.Join(null, CgroupPaths.NONE, CpuSet.of(0), JoinOptions.NONE));
        scene.send(new Event.Join(null, CgroupPaths.NONE, CpuSet.of(1), JoinOptions.NONE));

        assertThat(scene.job.cpus()).isEqualTo(CpuSet.of(0));
    }

    @Test
    void aProcessBringsItsOwnersChoicesAndOneWarningOfTooManyThreads() {
        for (int threads : List.of(1, 4, 8)) {
            scene.send(new Event.Join(
                    null, CgroupPaths.NONE, null, new JoinOptions(OnOom.PROCESS, threads, Warning.LOOSELY_BOUND)));
        }

        assertThat(scene.job.onOom()).isEqualTo(OnOom.PROCESS);
        assertThat(scene.job.warnings()).containsExactly(Warning.LOOSELY_BOUND, Warning.tooManyThreads(4, 1));
    }
}

package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Warning;
import org.jspecify.annotations.Nullable;

/** Compares what the agent did with the model's truth. */
final class Checks {
    static final String NO_KILL_WITHOUT_CAUSE = "no kill without cause";
    static final String ENFORCED = "no limit left unenforced";
    static final String RIGHT_REASON = "the right reason";
    static final String ONE_RECORD = "one record an attempt";
    static final String CPUS_FREED = "every CPU freed once";
    static final String ONE_HOLDER = "one job a GPU";
    static final String NOTHING_LEFT = "nothing left";
    static final String STUCK_TOLD = "a stuck job told once";
    static final String RIGHT_FIGURES = "a figure is right or null";
    static final String SAFE_ADVICE = "safe advice";
    static final String BOUNDED = "a record of bounded size";
    static final String NOT_UNASKED = "no start after its caller has given up";

    /** A launcher's report is waited for 0.8 s. After a fault, a retry may be 2 s away, twice over. */
    private static final Span LATEST = Span.millis(900);

    private static final Span LATEST_AFTER_A_FAULT = Span.seconds(5);

    private final Simulation node;
    private final World world;

    Checks(Simulation node) {
        this.node = node;
        world = node.world;
    }

    /** The agent is about to kill a process of the job. */
    void beforeKill(Trial trial, ModelCgroup cgroup) {
        world.note("%s gets SIGKILL", trial.id);
        boolean over =
                trial.epilogSent || trial.superseded || (trial.isRun && (!trial.launcher.alive || !trial.child.alive));
        trial.idleWhenJudged |= trial.idling.hasReachedItsLimit(cgroup);
        boolean spared = trial.audited && !node.hasLostItsState(cgroup.name.key());
        world.check(
                trial.killAsked || (!spared && (hasReachedALimit(trial, cgroup) || over)),
                NO_KILL_WITHOUT_CAUSE,
                () -> trial.id + " after " + cgroup.used() + " of CPU time");
    }

    private boolean hasReachedALimit(Trial trial, ModelCgroup cgroup) {
        int factor =
                trial.extensionGranted && cgroup.equals(trial.cgroup) && !node.disk.unsaved.contains(trial.key) ? 2 : 1;
        return !trial.cpuLimit.times(factor).exceeds(cgroup.used())
                || (!trial.wallLeftToScheduler
                        && !trial.startedAt
                                .plus(trial.wallLimit.times(factor))
                                .plus(cgroup.equals(trial.cgroup) ? trial.pauses.owed() : Span.ZERO)
                                .exceeds(world.now()))
                || hasRunOutOfMemory(trial, cgroup)
                || (trial.warned && !trial.child.alive)
                || trial.idleWhenJudged
                || !trial.warnings.terminatedAt.isUnlimited();
    }

    /** In a scheduler's cgroups, the kernel must have had its victim first, unless those cgroups are gone. */
    private boolean hasRunOutOfMemory(Trial trial, ModelCgroup cgroup) {
        return (trial.wishes && cgroup.hasHadAVictim() && hasMissedTheWish(trial))
                || (trial.onOom == OnOom.JOB
                        && (trial.watched
                                ? cgroup.hasHadAVictim() || ((WatchedCgroup) cgroup).ranOutInEarlierCgroups
                                : !cgroup.shortages.isEmpty()));
    }

    /** The wish lies in the variables of a running program, and is lost if the victim was the only one. */
    private boolean hasMissedTheWish(Trial trial) {
        return world.isTroubled() || !trial.wishRead;
    }

    /** Called every so often while the agent runs. */
    void whileRunning(ModelAgent agent) {
        node.trials.forEach((key, trial) -> {
            if (key.equals(trial.key) && !trial.audited && !node.hasLostItsState(key)) {
                checkEnforcement(trial, trial.cgroup, agent);
            }
        });
        agent.table
                .jobs()
                .filter(job -> job.isLive() && job.is(Job.Mark.STUCK))
                .forEach(job -> world.check(
                        node.disk.everToldStuck.contains(job.facts().key()), STUCK_TOLD, () -> job + " is not told"));
        for (Gpu gpu : ModelKernel.GPUS) {
            long holders = node.kernel.cgroups.values().stream()
                    .filter(cgroup -> !cgroup.members.isEmpty()
                            && !cgroup.denied.contains(gpu)
                            && !node.trials.get(cgroup.name.key()).audited
                            && !(cgroup instanceof WatchedCgroup))
                    .count();
            world.check(holders <= 1, ONE_HOLDER, () -> holders + " jobs can open " + gpu.device());
        }
        CpuSet held = agent.table
                .jobs()
                .filter(job -> job.isLive() && !job.suspension().isOn())
                .map(Job::cpus)
                .filter(Objects::nonNull)
                .reduce(CpuSet.EMPTY, CpuSet::union);
        world.check(
                agent.cpus.free().equals(ModelKernel.CPUS.minus(held)),
                CPUS_FREED,
                () -> agent.cpus.free() + " are free, and " + held + " held");
        agent.table
                .jobs()
                .filter(job -> !job.isLive())
                .forEach(job -> world.check(
                        node.trials.get(job.facts().key()).watched
                                || node.kernel
                                        .cgroups
                                        .get(job.facts().key())
                                        .members
                                        .isEmpty(),
                        CPUS_FREED,
                        () -> job + " has given up its CPUs, and has processes"));
    }

    private void checkEnforcement(Trial trial, ModelCgroup cgroup, ModelAgent agent) {
        Job held = agent.table
                .jobs()
                .filter(job -> job.facts().key().equals(trial.key))
                .findFirst()
                .orElse(null);
        // A watched job that the agent has let go stays in its scheduler's cgroups.
        boolean letGo = trial.watched && (cgroup.evicted || held == null || !held.isLive());
        boolean overdue = !letGo
                && cgroup.visible().stream().anyMatch(process -> !process.doomed)
                && (isPastATimeLimit(trial, held)
                        || hasRunOutOfMemory(trial)
                        || trial.idling.isOverdue(trial.gpus > 0));
        world.check(
                letGo || held == null || !held.isRunning() || held.grace() != null || !trial.warnings.isOverdue(),
                ENFORCED,
                () -> trial.id + " has had no warning");
        trial.overdueSince = overdue ? Comparators.min(trial.overdueSince, world.now()) : Span.UNLIMITED;
        Span latest = Comparators.max(trial.overdueSince.plus(LATEST), world.troubledUntil.plus(LATEST_AFTER_A_FAULT))
                .plus(trial.warnings.grace());
        world.check(
                latest.exceeds(world.now()),
                ENFORCED,
                () -> trial.id + " has been past a limit since " + trial.overdueSince);
    }

    private boolean isPastATimeLimit(Trial trial, @Nullable Job held) {
        int factor = trial.extended ? 2 : 1;
        // The CPU limit goes by what was counted, and a job of which a part was not counted says so.
        boolean counted = !trial.watched || !held.record(world.now()).has(Warning.Kind.PARTLY_SEEN);
        Span deadline = trial.startedAt.plus(trial.wallLimit.times(factor)).plus(trial.pauses.allowed());
        return (counted && trial.cgroup.used().exceeds(trial.cpuLimit.times(factor)))
                || (!trial.wallLeftToScheduler && world.now().exceeds(deadline));
    }

    /**
     * A kill that may have been for a limit on a part of the job ends nothing, nor does one whose count has gone
     * unread.
     */
    private boolean hasRunOutOfMemory(Trial trial) {
        ModelCgroup cgroup = trial.cgroup;
        boolean mayBeUnread = trial.watched
                && (trial.hookGaveUp
                        || (!trial.hasLastHook && ((WatchedCgroup) cgroup).lostItsVictimAtOnce)
                        || world.troubledUntil.plus(Span.seconds(3)).exceeds(cgroup.firstVictimAt));
        return trial.onOom == OnOom.JOB && cgroup.hasHadAVictim() && !cgroup.hasHadANestedVictim && !mayBeUnread;
    }

    void atTheEnd(ModelAgent agent) {
        ListMultimap<JobKey, JobRecord> records =
                Multimaps.index(node.disk.history, record -> record.facts().key());
        node.trials.forEach((key, trial) -> {
            int count = records.get(key).size();
            // A job whose state and cgroups are both gone leaves nothing from which to make a record.
            boolean owed = key.equals(trial.key)
                    && !(node.hasLostItsState(key)
                            && (trial.rebooted || node.disk.forgottenWithoutCgroups.contains(key)));
            world.check(count == 1 || (count == 0 && !owed), ONE_RECORD, () -> trial.id + " has " + count);
            if (count == 1) {
                new RecordChecks(node, trial, records.get(key).get(0)).run();
            }
        });
        world.check(
                agent.cpus.free().equals(ModelKernel.CPUS),
                CPUS_FREED,
                () -> "only " + agent.cpus.free() + " are free");
        List<Object> left = new ArrayList<>(node.socket.unanswered());
        agent.table.jobs().forEach(job -> left.add(job + " " + job.state() + " " + job.agenda()));
        node.kernel.cgroups.values().stream().filter(cgroup -> cgroup.exists).forEach(cgroup -> left.add(cgroup.name));
        // The damaged file of a job that was over already stays until the next agent starts.
        node.disk.files.keySet().stream().filter(node.disk::isLeftover).forEach(left::add);
        world.check(
                left.isEmpty() && !node.kernel.hasOpenDescriptors(),
                NOTHING_LEFT,
                () -> left.isEmpty() ? "a descriptor" : left.toString());
    }
}

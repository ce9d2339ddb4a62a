package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.lifecycle.CommandExit;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Gpu;
import org.cgwarden.model.Insight;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Span;
import org.cgwarden.model.Timeline;
import org.cgwarden.model.Verdict;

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
        boolean spared = trial.audited && !node.mayHaveForgotten(cgroup.name.key());
        world.check(
                trial.killAsked || (!spared && (hasReachedALimit(trial, cgroup) || over)),
                NO_KILL_WITHOUT_CAUSE,
                () -> trial.id + " after " + cgroup.used() + " of CPU time");
    }

    private boolean hasReachedALimit(Trial trial, ModelCgroup cgroup) {
        int factor =
                trial.extensionGranted && cgroup.equals(trial.cgroup) && !node.disk.unsaved.contains(trial.key) ? 2 : 1;
        return !trial.cpuLimit.times(factor).exceeds(cgroup.used())
                || !trial.startedAt
                        .plus(trial.wallLimit.times(factor))
                        .plus(cgroup.equals(trial.cgroup) ? trial.pauses.owed() : Span.ZERO)
                        .exceeds(world.now())
                || (trial.onOom == OnOom.JOB && !cgroup.shortages.isEmpty())
                || (trial.warned && !trial.child.alive);
    }

    /** Called every so often while the agent runs. */
    void whileRunning(ModelAgent agent) {
        node.trials.forEach((key, trial) -> {
            if (key.equals(trial.key) && !trial.audited && !node.disk.forgotten.contains(key)) {
                checkEnforcement(trial, trial.cgroup);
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
                            && !node.mayHaveForgotten(cgroup.name.key()))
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
                        node.kernel.cgroups.get(job.facts().key()).members.isEmpty(),
                        CPUS_FREED,
                        () -> job + " has given up its CPUs, and has processes"));
    }

    private void checkEnforcement(Trial trial, ModelCgroup cgroup) {
        int factor = trial.extended ? 2 : 1;
        boolean overdue = cgroup.members.stream().anyMatch(process -> !process.doomed)
                && (cgroup.used().exceeds(trial.cpuLimit.times(factor))
                        || world.now()
                                .exceeds(trial.startedAt
                                        .plus(trial.wallLimit.times(factor))
                                        .plus(trial.pauses.allowed()))
                        || (trial.onOom == OnOom.JOB && cgroup.hasHadAVictim()));
        trial.overdueSince = overdue ? Comparators.min(trial.overdueSince, world.now()) : Span.UNLIMITED;
        Span latest = Comparators.max(trial.overdueSince.plus(LATEST), world.troubledUntil.plus(LATEST_AFTER_A_FAULT));
        world.check(
                latest.exceeds(world.now()),
                ENFORCED,
                () -> trial.id + " has been past a limit since " + trial.overdueSince);
    }

    void atTheEnd(ModelAgent agent) {
        ListMultimap<JobKey, JobRecord> records =
                Multimaps.index(node.disk.history, record -> record.facts().key());
        node.trials.forEach((key, trial) -> {
            int count = records.get(key).size();
            boolean owed = key.equals(trial.key) && !node.disk.forgotten.contains(key);
            world.check(count == 1 || (count == 0 && !owed), ONE_RECORD, () -> trial.id + " has " + count);
            if (count == 1) {
                JobRecord record = records.get(key).get(0);
                // An agent may die between moving a job's processes out and saving why.
                boolean left =
                        node.kernel.cgroups.get(key).evicted && record.verdict().reason() != Reason.RELEASED;
                world.check(
                        record.isWhollyCounted() || left || node.mayHaveForgotten(key),
                        RIGHT_REASON,
                        () -> trial.id + " never left, and has " + record.warnings());
                Insight insight = record.usage().insight();
                world.check(
                        insight.processes().stream()
                                        .allMatch(process -> process.name().equals(key.hex()))
                                && insight.timeline().points().size() <= Timeline.MOST,
                        RIGHT_REASON,
                        () -> trial.id + " is put down to " + insight.processes());
                world.check(
                        isRight(trial, record),
                        RIGHT_REASON,
                        () -> trial.id + " ended as " + record.verdict() + " with status " + record.exitStatus());
                world.check(
                        !key.equals(trial.key) || isToldRight(trial, record),
                        RIGHT_REASON,
                        () -> trial.id + " was told " + trial.reply + ", and ended as " + record.verdict());
            }
        });
        world.check(
                agent.cpus.free().equals(ModelKernel.CPUS),
                CPUS_FREED,
                () -> "only " + agent.cpus.free() + " are free");
        List<Object> left = new ArrayList<>(node.socket.unanswered());
        agent.table.jobs().forEach(job -> left.add(job + " " + job.state() + " " + job.agenda()));
        node.kernel.cgroups.values().stream().filter(cgroup -> cgroup.exists).forEach(cgroup -> left.add(cgroup.name));
        left.addAll(node.disk.main.keySet());
        left.addAll(node.disk.spare.keySet());
        world.check(
                left.isEmpty() && !node.kernel.hasOpenDescriptors(),
                NOTHING_LEFT,
                () -> left.isEmpty() ? "a descriptor" : left.toString());
    }

    private boolean isRight(Trial trial, JobRecord record) {
        JobKey key = record.facts().key();
        ModelCgroup cgroup = node.kernel.cgroups.get(key);
        Verdict verdict = record.verdict();
        boolean theOne = key.equals(trial.key);
        boolean forgetful = node.mayHaveForgotten(key);
        ModelProcess child = theOne && trial.began ? trial.child : null;
        Span started = new Span(
                Duration.between(Instant.EPOCH, record.facts().started()).toNanos());
        Span deadline = started.plus(trial.wallLimit);
        return switch (verdict.reason()) {
            case COMPLETED ->
                record.exitStatus() == null
                        ? !record.hasLostItsState() && (child == null || forgetful || trial.reply == null)
                        : child != null && child.waitStatus == record.exitStatus() << 8;
            case SIGNALLED -> child != null && child.waitStatus == record.exitStatus() - 128;
            case MEMORY_LIMIT, POOL_OUT_OF_MEMORY, HOST_OUT_OF_MEMORY -> isRightAboutMemory(verdict, cgroup);
            case CPU_TIME_LIMIT -> verdict.softLimit() ? trial.warned : !trial.cpuLimit.exceeds(cgroup.used());
            case WALL_TIME_LIMIT ->
                !trial.wallLimit.exceeds(record.wall())
                        && (child == null || !deadline.exceeds(Comparators.max(cgroup.emptiedAt, trial.joinServedAt)))
                        && !(child != null
                                && verdict.certain()
                                && trial.isRun
                                && !node.disk.forgotten.contains(key)
                                && deadline.exceeds(Comparators.max(child.diedAt, trial.joinServedAt)));
            case ENDED_BY_SCHEDULER -> trial.epilogSent && (trial.cutShort || !verdict.certain());
            case KILLED -> trial.killAsked;
            case RELEASED -> trial.releaseAsked;
            case ABANDONED -> !theOne || wasAbandoned(trial, verdict.detail(), started.plus(record.wall()), forgetful);
            case LOST -> trial.rebooted || !theOne || forgetful;
            default -> false;
        };
    }

    private static boolean wasAbandoned(Trial trial, String how, Span at, boolean forgetful) {
        boolean launcherGone = trial.launcher == null || !trial.launcher.diedAt.exceeds(at);
        if (how.contains("new attempt")) {
            return trial.superseded;
        }
        if (how.contains("lost with its state")) {
            return forgetful;
        }
        if (how.contains("never began")) {
            return !trial.began;
        }
        if (how.contains("launcher")) {
            return launcherGone;
        }
        if (how.contains("epilog never came")) {
            return forgetful || (!trial.cgroup.emptiedAt.exceeds(at) && (trial.over || !trial.scheduled));
        }
        return !trial.child.diedAt.exceeds(at);
    }

    /** A host's kill within ten seconds of a pool's shortage cannot be told from the pool's. */
    private boolean isRightAboutMemory(Verdict verdict, ModelCgroup cgroup) {
        boolean confusable = verdict.reason() == Reason.POOL_OUT_OF_MEMORY && node.kernel.poolEverRanOut;
        return verdict.certain() && !confusable ? cgroup.shortages.contains(verdict.reason()) : cgroup.hasHadAVictim();
    }

    /** A launcher gives 137 and a reason only for a job that was killed, and otherwise its command's status. */
    private boolean isToldRight(Trial trial, JobRecord record) {
        if (trial.reply == null) {
            return true;
        }
        int own = CommandExit.ofWaitStatus(trial.child.waitStatus, true, Span.ZERO)
                .status();
        boolean killed = record.verdict().reason().isKill() || trial.rebooted || node.mayHaveForgotten(trial.key);
        return trial.reply.status() == own || (killed && trial.reply.status() == 137 && trial.reply.message() != null);
    }
}

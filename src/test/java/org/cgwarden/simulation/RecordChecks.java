package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import org.cgwarden.lifecycle.CommandExit;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.report.Advised;

/** Compares one job's record with the model's truth. */
final class RecordChecks {
    /** A hook waits 10 s for the agent, and the agent takes an outage of 10 s for a short one. */
    private static final Span END_KNOWN_WITHIN = Span.seconds(21);

    private final Simulation node;
    private final World world;
    private final Trial trial;
    private final JobRecord record;
    private final JobKey key;
    private final Verdict verdict;
    private final ModelCgroup cgroup;

    /** False for a start that was served, and whose answer never reached its caller. */
    private final boolean theOne;

    private final Span started;
    private final Span ended;

    RecordChecks(Simulation node, Trial trial, JobRecord record) {
        this.node = node;
        this.trial = trial;
        this.record = record;
        world = node.world;
        key = record.facts().key();
        verdict = record.verdict();
        cgroup = node.kernel.cgroups.get(key);
        theOne = key.equals(trial.key);
        started = timeOf(record.facts().started());
        ended = timeOf(record.ended());
    }

    private static Span timeOf(Instant date) {
        return new Span(Duration.between(Instant.EPOCH, date).toNanos());
    }

    void run() {
        // An agent may die between moving a job's processes out and saving why.
        boolean left = cgroup.evicted && verdict.reason() != Reason.RELEASED;
        check(record.isWhollyCounted() || left, Checks.RIGHT_REASON, "never left, and has " + record.warnings());
        Insight insight = record.usage().insight();
        check(
                insight.processes().stream().allMatch(process -> process.name().equals(key.hex())),
                Checks.RIGHT_REASON,
                insight.processes());
        check(isRightReason(), Checks.RIGHT_REASON, verdict);
        check(!theOne || isToldRight(), Checks.RIGHT_REASON, trial.reply);
        check(
                record.message() != null && insight.timeline().points().size() <= Timeline.MOST,
                Checks.BOUNDED,
                "no message, or too long a timeline");
        check(
                record.warnings().stream().map(Warning::kind).distinct().count()
                        == record.warnings().size(),
                Checks.BOUNDED,
                record.warnings());
        checkAudit();
        checkWall();
        if (theOne) {
            checkSuspended();
            checkTotals();
            checkLimit();
            checkAdvice();
        }
    }

    private void check(boolean holds, String name, Object what) {
        world.check(
                holds,
                name,
                () -> trial.id + " ended as " + verdict + " with status " + record.exitStatus() + ": " + what);
    }

    /** An audit kills nobody, and says only what enforcement would have done. */
    private void checkAudit() {
        boolean audited = record.facts().mode() == Mode.AUDIT;
        boolean timeLimit = verdict.reason() == Reason.CPU_TIME_LIMIT
                || verdict.reason() == Reason.WALL_TIME_LIMIT
                || verdict.reason() == Reason.IDLE_LIMIT;
        check(
                audited ? !timeLimit : record.exceeded().isEmpty(),
                Checks.RIGHT_REASON,
                "in " + record.facts().mode());
        Span used = record.usage().cpu().total();
        boolean noted = record.exceeded().contains(Reason.CPU_TIME_LIMIT);
        check(!noted || !trial.cpuLimit.exceeds(cgroup.used()), Checks.RIGHT_REASON, "within its CPU time");
        boolean passed = used != null
                && !cgroup.evicted
                && Comparators.min(used, cgroup.usedAtKill)
                        .exceeds(record.limits().cpuTime().value())
                && !trial.rebooted;
        check(!audited || !passed || noted || world.isTroubled(), Checks.ENFORCED, "its audit missed its CPU time");
        // A scheduler tells its ends in whole seconds.
        boolean inTime = trial.began
                && started.plus(trial.wallLimit)
                        .exceeds(Comparators.max(ended.plus(Span.seconds(1)), cgroup.emptiedAt));
        check(
                !record.exceeded().contains(Reason.WALL_TIME_LIMIT) || !(trial.wallLeftToScheduler || inTime),
                Checks.RIGHT_REASON,
                "within its wall time");
    }

    private void checkWall() {
        Span wall = record.wall();
        if (wall == null) {
            check(
                    world.isTroubled() || trial.scheduled,
                    Checks.RIGHT_FIGURES,
                    "its wall time is withheld without cause");
            return;
        }
        check(!record.hasLostItsState() && isNear(started.plus(wall), ended), Checks.RIGHT_FIGURES, "wall " + wall);
        // A job with no scheduler and no launcher lasts for as long as the agent holds it.
        if (theOne && (trial.scheduled || trial.isRun) && !world.hasStalled) {
            Span truth = Comparators.max(trial.doneAt, cgroup.emptiedAt);
            check(
                    !ended.exceeds(truth.plus(END_KNOWN_WITHIN))
                            || verdict.reason() == Reason.WALL_TIME_LIMIT
                            || trial.killAsked
                            || trial.releaseAsked,
                    Checks.RIGHT_FIGURES,
                    "it ended at " + truth + ", not at " + ended);
        }
    }

    private void checkSuspended() {
        Span suspended = record.suspended().total();
        if (suspended == null) {
            check(
                    world.isTroubled() || record.wall() == null || trial.pauses.outlasted(ended),
                    Checks.RIGHT_FIGURES,
                    "its time suspended is withheld without cause");
        } else if (!world.hasStalled) {
            Span most = trial.pauses.mostUntil(ended);
            check(!suspended.exceeds(most), Checks.RIGHT_FIGURES, "suspended for " + suspended + ", not " + most);
        }
    }

    private void checkTotals() {
        Span cpu = record.usage().cpu().total();
        Size peak = record.usage().memory().peak();
        // Slurm's cgroups go on counting a job that the agent has let go, or for which its scheduler has started more.
        boolean outlived = cgroup instanceof WatchedCgroup && (cgroup.evicted || cgroup.emptiedAt.exceeds(ended));
        check(
                cpu == null || (outlived ? !cpu.exceeds(cgroup.used()) : isNear(cpu, cgroup.used())),
                Checks.RIGHT_FIGURES,
                "CPU time " + cpu + " for " + cgroup.used());
        check(
                peak == null || (outlived ? !peak.exceeds(cgroup.peak) : peak.equals(cgroup.peak)),
                Checks.RIGHT_FIGURES,
                "peak " + peak + " for " + cgroup.peak);
        Size needed = record.usage().memory().needed();
        check(
                peak == null
                        ? needed == null
                        : needed != null && !needed.exceeds(peak) && (outlived || !cgroup.needed.exceeds(needed)),
                Checks.RIGHT_FIGURES,
                "needed " + needed + " for " + cgroup.needed);
        checkKills(outlived);
        check(
                cpu != null || world.isTroubled() || trial.hookGaveUp || !trial.hasLastHook,
                Checks.RIGHT_FIGURES,
                "its CPU time is withheld without cause");
    }

    private void checkKills(boolean outlived) {
        Long kills = record.usage().memory().oomKills();
        boolean exact =
                !(cgroup instanceof WatchedCgroup) && record.usage().cpu().total() != null;
        check(
                kills == null || (exact ? kills == cgroup.oomKills : kills <= cgroup.oomKills),
                Checks.RIGHT_FIGURES,
                kills + " OOM kills for " + cgroup.oomKills);
        check(
                kills != null
                        || !record.warnings().isEmpty()
                        || record.usage().memory().peak() == null,
                Checks.RIGHT_FIGURES,
                "no word on why its OOM kills are unknown");
        // An agent that has only stalled cannot tell that a step came and went meanwhile.
        check(
                !Objects.equals(kills, 0L) || cgroup.oomKills == 0 || outlived || (world.hasStalled && !world.v2),
                Checks.RIGHT_FIGURES,
                "no OOM kill");
    }

    private void checkLimit() {
        Size limit = record.limits().memory().value();
        boolean changed = !limit.equals(Trial.MEMORY) && !record.hasLostItsState();
        check(
                !changed || (cgroup.changedFromOutside && record.has(Warning.Kind.MEMORY_CHANGED)),
                Checks.RIGHT_FIGURES,
                "memory limit " + limit);
        check(
                cgroup.changedFromOutside || !record.has(Warning.Kind.MEMORY_CHANGED),
                Checks.RIGHT_FIGURES,
                record.warnings());
    }

    /** Following the advice must have been enough for this very run, and an unknown figure gives none. */
    private void checkAdvice() {
        Advised advice = Advised.of(record);
        if (advice.memory() != null || advice.time() != null) {
            boolean known = record.wall() != null
                    && record.usage().cpu().total() != null
                    && record.usage().memory().peak() != null;
            boolean outlived = cgroup.emptiedAt.exceeds(ended) && cgroup instanceof WatchedCgroup;
            check(known, Checks.SAFE_ADVICE, "advice on unknown figures");
            check(
                    advice.memory() == null || outlived || !cgroup.needed.exceeds(advice.memory()),
                    Checks.SAFE_ADVICE,
                    advice);
            check(
                    advice.time() == null
                            || !Comparators.min(cgroup.emptiedAt, ended)
                                    .minus(started)
                                    .exceeds(advice.time()),
                    Checks.SAFE_ADVICE,
                    advice);
        }
    }

    private static boolean isNear(Span one, Span other) {
        return Math.abs(one.nanos() - other.nanos()) < 1_000_000;
    }

    private boolean isRightReason() {
        ModelProcess child = theOne && trial.began ? trial.child : null;
        Span deadline = started.plus(trial.wallLimit);
        return switch (verdict.reason()) {
            case COMPLETED ->
                record.exitStatus() == null
                        ? !record.hasLostItsState()
                                && !record.has(Warning.Kind.PARTLY_SEEN)
                                && (child == null || node.hasLostAChange(key) || trial.reply == null)
                        : child != null && child.waitStatus == record.exitStatus() << 8;
            case SIGNALLED ->
                child != null
                        && child.waitStatus == record.exitStatus() - 128
                        && !(child.waitStatus == Signal.XCPU.number()
                                && trial.warnedInCalm
                                && !trial.extended
                                && !node.hasLostItsState(key));
            case MEMORY_LIMIT, POOL_OUT_OF_MEMORY, HOST_OUT_OF_MEMORY -> isRightAboutMemory();
            case CPU_TIME_LIMIT -> verdict.softLimit() ? trial.warned : !trial.cpuLimit.exceeds(cgroup.used());
            case WALL_TIME_LIMIT ->
                !trial.wallLeftToScheduler
                        && !deadline.exceeds(ended)
                        && (child == null || !deadline.exceeds(Comparators.max(cgroup.emptiedAt, trial.joinServedAt)))
                        && !(child != null
                                && verdict.certain()
                                && trial.isRun
                                && !node.hasLostItsState(key)
                                && deadline.exceeds(Comparators.max(child.diedAt, trial.joinServedAt)));
            case IDLE_LIMIT ->
                !trial.idling.limit.isUnlimited()
                        && (trial.idleWhenJudged
                                || world.isTroubled()
                                || !theOne
                                || !cgroup.emptiedAt.exceeds(ended.plus(Span.millis(20))));
            case ENDED_BY_SCHEDULER -> trial.epilogSent && (trial.cutShort || !verdict.certain());
            case KILLED -> trial.killAsked;
            case RELEASED -> trial.releaseAsked;
            case ABANDONED -> !theOne || wasAbandoned(verdict.detail().text());
            case LOST -> trial.rebooted || !theOne || node.hasLostItsState(key);
            default -> false;
        };
    }

    private boolean wasAbandoned(String how) {
        if (how.contains("new attempt")) {
            return trial.superseded;
        }
        if (how.contains("lost with its state")) {
            return node.hasLostItsState(key);
        }
        if (how.contains("no agent saw")) {
            return record.has(Warning.Kind.PARTLY_SEEN);
        }
        if (how.contains("never began")) {
            return !trial.began;
        }
        if (how.contains("launcher")) {
            return trial.launcher == null || !trial.launcher.diedAt.exceeds(ended);
        }
        if (how.contains("epilog never came")) {
            // A job that has lost its state has no scheduler to ask, and shows no process that is in a scheduler's
            // cgroups.
            return node.hasLostItsState(key) || (trial.scheduled ? trial.over : !cgroup.emptiedAt.exceeds(ended));
        }
        return !trial.child.diedAt.exceeds(ended);
    }

    private boolean isRightAboutMemory() {
        boolean confusable = verdict.reason() == Reason.POOL_OUT_OF_MEMORY
                && !node.kernel.hasLog()
                && node.kernel.poolShortages.stream().anyMatch(this::mayExplainAKill);
        return verdict.certain() && !confusable ? cgroup.shortages.contains(verdict.reason()) : cgroup.hasHadAVictim();
    }

    /**
     * Without the kernel's log, a host's kill that the agent sees within 3 s of a pool's shortage cannot be told from
     * the pool's. A fault delays what it sees.
     */
    private boolean mayExplainAKill(Span shortage) {
        return world.isTroubled()
                || cgroup.victims.stream()
                        .anyMatch(victim -> Math.abs(victim.at().nanos() - shortage.nanos())
                                < Span.seconds(4).nanos());
    }

    /** A launcher gives 137 and a reason only for a job that was killed, and otherwise its command's status. */
    private boolean isToldRight() {
        if (trial.reply == null) {
            return true;
        }
        int own = CommandExit.ofWaitStatus(trial.child.waitStatus, true, Span.ZERO)
                .status();
        boolean killed = verdict.reason().isKill() || trial.rebooted || node.hasLostAChange(key);
        return trial.reply.status() == own || (killed && trial.reply.status() == 137 && trial.reply.toTell() != null);
    }
}

package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import java.util.Optional;
import java.util.function.Consumer;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.scheduling.Listing;
import org.cgwarden.model.scheduling.SchedulerStatus;

/** What halts one job for a while: {@code suspend}, its scheduler or its owner. It keeps the truth about how long. */
final class Pauses {
    /** A resumption by the scheduler is noticed only at the next look. */
    private static final Span NOTICED_WITHIN = Span.seconds(5);

    /** After an outage this short, the record may give the agent's return as the end of a suspension. */
    private static final Span SHORT_OUTAGE = Span.seconds(10);

    /** The agent looks each second, and then asks the scheduler. */
    private static final Span FALLS_BETWEEN_LOOKS = Span.seconds(2);

    private final Simulation node;
    private final World world;
    private final Trial trial;
    /** Slurm says for how long it has suspended a job. Other schedulers do not. */
    private boolean keepsSum;

    private Span from = Span.UNLIMITED;
    private Span until = Span.UNLIMITED;
    private boolean byScheduler;
    private boolean byOwner;
    private boolean ended;

    /** Whether its scheduler has failed to answer a question. */
    boolean unheard;

    /** Whether its scheduler has said that it no longer knows the job. */
    private boolean disowned;

    Pauses(Simulation node, Trial trial) {
        this.node = node;
        this.trial = trial;
        world = node.world;
    }

    void freeze() {
        from = world.now();
        command(true, answered -> trial.later(0, 12_000, this::thaw));
    }

    private void thaw() {
        command(false, answered -> {
            if (!answered) {
                trial.later(100, 1000, this::thaw);
                return;
            }
            until = world.now();
            world.check(!trial.cgroup.frozen || ended, Checks.NOTHING_LEFT, () -> trial.id + " is still frozen");
            if (ended && !trial.scheduled) {
                world.after(World.STORM.times(2), this::resumeIfRevived);
            }
        });
    }

    /** If its end was lost, a later agent shows it as suspended, and only its admin can say otherwise. */
    private void resumeIfRevived() {
        if (node.hasLostAChange(trial.key)) {
            command(false, answered -> {});
        }
    }

    private void command(boolean freeze, Consumer<Boolean> sequel) {
        node.socket.<Optional<JobRecord>>ask(
                (freeze ? "suspend " : "resume ") + trial.id,
                (requests, call) -> requests.suspend(trial.key, freeze, call::isWaiting),
                answer -> {
                    ended = answer.filter(job -> job.verdict() == null).isEmpty();
                    sequel.accept(true);
                },
                () -> sequel.accept(false));
    }

    void stop(boolean scheduler) {
        world.note("%s is stopped by its %s", trial.id, scheduler ? "scheduler" : "owner");
        byScheduler = scheduler;
        byOwner = !scheduler;
        // Without a sum, only stopped processes show a suspension.
        keepsSum = trial.cgroup instanceof WatchedCgroup || trial.cgroup.members.isEmpty() || world.chance(0.4);
        from = world.now();
        halt(true);
        trial.later(0, 12_000, () -> {
            world.note("%s goes on", trial.id);
            until = world.now();
            halt(false);
        });
    }

    private void halt(boolean on) {
        trial.cgroup.halt(trial.cgroup.frozen, on);
        if (byScheduler && trial.cgroup instanceof WatchedCgroup watched) {
            watched.suspend(on);
        }
    }

    SchedulerStatus schedulerStatus() {
        if (trial.over) {
            disowned = true;
            return SchedulerStatus.of(Listing.GONE).withEndedAt(trial.endDate());
        }
        return new SchedulerStatus(
                byScheduler && until.isUnlimited() && trial.doneAt.isUnlimited() ? Listing.SUSPENDED : Listing.LISTED,
                byScheduler && keepsSum ? heldByScheduler() : null,
                null);
    }

    /** The time that must not be charged. What a silent scheduler or a troubled agent cannot know is charged. */
    Span owed() {
        if (byScheduler) {
            boolean betweenLooks = !keepsSum && FALLS_BETWEEN_LOOKS.exceeds(heldByScheduler());
            return unheard || disowned || betweenLooks || world.troubledUntil.exceeds(from)
                    ? Span.ZERO
                    : heldByScheduler();
        }
        return node.hasLostAChange(trial.key) ? Span.ZERO : trial.cgroup.frozenFor();
    }

    /**
     * The most time that may go uncharged. A scheduler that is silent, or has forgotten the job, leaves it the benefit
     * of the doubt. So does one that keeps no sum, if the agent may have missed the resumption.
     */
    Span allowed() {
        if (from.isUnlimited() || (byOwner && !unheard)) {
            return Span.ZERO;
        }
        return until.isUnlimited()
                        || (byScheduler && (unheard || disowned || (!keepsSum && world.isTroubled())))
                        || (!byOwner && !byScheduler && node.hasLostAChange(trial.key))
                ? Span.UNLIMITED
                : lasted().plus(byScheduler || byOwner ? NOTICED_WITHIN : Span.ZERO);
    }

    /** The longest suspension that the record of a job that ended then may give. */
    Span mostUntil(Span end) {
        if (from.isUnlimited() || byOwner) {
            return Span.ZERO;
        }
        Span lasted = Comparators.min(until, end).minus(from);
        return lasted.plus(world.isTroubled() ? SHORT_OUTAGE : Span.ZERO).plus(NOTICED_WITHIN);
    }

    boolean outlasted(Span end) {
        return !from.isUnlimited() && until.exceeds(end);
    }

    boolean isUndisturbed() {
        return from.isUnlimited();
    }

    /** Whether its scheduler or an admin held the job suspended for a second or more between those times. */
    boolean overlap(Span since, Span end) {
        // An admin's request may reach the agent seconds after it was sent, so only the freezer tells the truth.
        Span first = byScheduler ? from : trial.cgroup.frozenAt;
        Span last = byScheduler ? until : trial.cgroup.thawedAt;
        return Comparators.min(last, end).minus(Comparators.max(first, since)).exceeds(Span.seconds(1));
    }

    /** A scheduler's suspension ends with the job's script, even if stray processes stay stopped. */
    private Span heldByScheduler() {
        return Comparators.min(lasted(), trial.doneAt.minus(from));
    }

    private Span lasted() {
        return Comparators.min(until, world.now()).minus(from);
    }
}

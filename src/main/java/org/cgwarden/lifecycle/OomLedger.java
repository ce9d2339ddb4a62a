package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;

/**
 * Keeps count of a job's OOM kills, and decides whose memory ran out for a new one.
 *
 * @param knownKills the kernel's count at the last look, or -1 if the job's cgroups are new and have not been read
 * @param total the kills in all the cgroups that the job has had
 * @param lookedAt when the count was last read, so that any further kill came later
 * @param nestedKillAt when a kill was last put down to a limit on a part of the job
 * @param lastKill the cause of the latest kill, which was seen at {@code lastKillAt}
 */
public record OomLedger(
        long knownKills,
        long total,
        Span lookedAt,
        Span nestedKillAt,
        @Nullable Verdict lastKill,
        Span lastKillAt) {
    /** The longest time from a shortage to the kernel's kill for it. The kernel first prints a long report. */
    private static final Span KILL_FOLLOWS = Span.seconds(10);

    private static final Span KILL_USUALLY_FOLLOWS = Span.seconds(3);

    /**
     * The kernel may have told of a shortage just before the agent began to listen. Its kill can follow within this
     * time.
     */
    private static final Span HANDOVER = Span.seconds(1);

    private static final Span FIRST_LOOK = Span.millis(2);

    /** A victim is usually gone within the first time. Even a very large victim is gone within the second. */
    private static final Span VICTIM_SURELY = Span.seconds(2);

    private static final Span VICTIM_PERHAPS = Span.seconds(30);

    OomLedger(long knownKills, long total, Span lookedAt) {
        this(knownKills, total, lookedAt, Span.ZERO, null, Span.ZERO);
    }

    /** No agent listened to the new cgroups, so the cause of any kill that they have counted already is unknown. */
    OomLedger inOtherCgroups() {
        return new OomLedger(-1, total, lookedAt, nestedKillAt, lastKill, lastKillAt);
    }

    /** For cgroups that have never been read, so that every kill in them is news, and may be from any time. */
    OomLedger inNewCgroups() {
        return new OomLedger(0, total, Span.ZERO, nestedKillAt, lastKill, lastKillAt);
    }

    public boolean isNews(OomEvidence seen) {
        return hasNewKill(seen)
                || (seen.ownLimitAt() != null && seen.ownLimitAt().exceeds(lookedAt));
    }

    /**
     * Whether the job's own limit has run out since the last look. A shortage that the agent finds as it begins to
     * listen does not count: it may be an old one that the job survived.
     */
    boolean hasJustRunOut(OomEvidence seen, Span listeningSince) {
        Span at = seen.ownLimitAt();
        return at != null
                && !lookedAt.exceeds(at)
                && (seen.kills() == null || at.exceeds(listeningSince.plus(HANDOVER)));
    }

    OomLedger after(OomEvidence seen, @Nullable Verdict cause, Snapshot at) {
        long kills = Objects.requireNonNullElse(seen.kills(), knownKills);
        // Cgroups that seem new may have been read before, so their first count is not added to the total.
        long all = knownKills < 0 ? Math.max(total, kills) : total + Math.max(0, kills - knownKills);
        return new OomLedger(
                kills,
                all,
                at.began(),
                hasNewKill(seen) && cause == null ? at.now() : nestedKillAt,
                cause == null ? lastKill : cause,
                cause == null ? lastKillAt : at.now());
    }

    /**
     * Why the kernel has killed a process since the last look. Null if it has not, or if the cause may be a limit on a
     * part of the job.
     */
    @Nullable
    Verdict causeOfNewKill(OomEvidence seen, Span listeningSince, Span now) {
        // If a step's limit and the job's both ran out, the first victim may be the step's, and its death may free
        // enough memory for the job.
        Span nestedAt = seen.nestedAt();
        boolean nested =
                nestedAt != null && isOpen(nestedAt) && (nestedAt.exceeds(nestedKillAt) || !isOpen(seen.ownLimitAt()));
        if (!hasNewKill(seen) || nested) {
            return null;
        }
        if (isOpen(seen.ownLimitAt())) {
            return verdict(Reason.MEMORY_LIMIT, isFresh(seen.ownLimitAt(), now) && !isOpen(seen.poolAt()));
        }
        boolean listened = hasListened(listeningSince);
        // The kernel drops a notification that overlaps another. So if the job has been at its limit, the limit may be
        // the cause.
        boolean notItsLimit = listened && !seen.peakAtLimit();
        if (isOpen(seen.poolAt())) {
            // The pool's victim may have been in another job, and this kill the host's.
            Span gap = now.minus(Objects.requireNonNull(seen.poolAt()));
            boolean notTheHost = KILL_USUALLY_FOLLOWS.exceeds(gap) && !isOpen(seen.hostAt());
            return verdict(Reason.POOL_OUT_OF_MEMORY, notItsLimit && notTheHost);
        }
        if (listened) {
            return verdict(Reason.HOST_OUT_OF_MEMORY, notItsLimit);
        }
        Reason outside = seen.poolPeakAtLimit() ? Reason.POOL_OUT_OF_MEMORY : Reason.HOST_OUT_OF_MEMORY;
        return Verdict.probably(seen.peakAtLimit() ? Reason.MEMORY_LIMIT : outside);
    }

    /**
     * When to read the count again. The kernel tells of a shortage before it picks a victim, and on cgroup v1 it gives
     * no notice of the kill.
     */
    Span nextLook(OomEvidence seen, Span listeningSince) {
        return Collections.min(List.of(
                hasListened(listeningSince) ? Span.UNLIMITED : listeningSince.plus(HANDOVER),
                // A watched job's script runs on until the agent has seen the kill, so these looks follow each other
                // closely.
                lookAfter(seen.ownLimitAt(), age -> age.dividedBy(4)),
                lookAfter(seen.poolAt(), age -> age.times(2)),
                lookAfter(seen.nestedAt(), age -> age.times(2))));
    }

    /** The pause before the look grows with the shortage's age. Unlimited if no kill can follow any more. */
    private Span lookAfter(@Nullable Span shortage, UnaryOperator<Span> pause) {
        if (shortage == null || !isOpen(shortage)) {
            return Span.UNLIMITED;
        }
        Span next = lookedAt.plus(FIRST_LOOK).plus(pause.apply(lookedAt.minus(shortage)));
        return Comparators.min(next, shortage.plus(KILL_FOLLOWS));
    }

    /** Why a command died of SIGKILL at that time, if the OOM killer had just struck in a job that went on. */
    @Nullable
    Verdict victimAt(Span death) {
        Span gap = death.minus(lastKillAt);
        return lastKill == null || gap.exceeds(VICTIM_PERHAPS)
                ? null
                : verdict(lastKill.reason(), lastKill.certain() && VICTIM_SURELY.exceeds(gap));
    }

    /** Whether the agent would have heard of the shortage behind any kill since the last look. */
    private boolean hasListened(Span listeningSince) {
        return !listeningSince.plus(HANDOVER).exceeds(lookedAt);
    }

    private boolean hasNewKill(OomEvidence seen) {
        return seen.kills() != null && knownKills >= 0 && seen.kills() > knownKills;
    }

    /**
     * Whether the shortage can still explain a kill. That depends on the time of the last look and not on the clock,
     * because the kill may be read late.
     */
    private boolean isOpen(@Nullable Span shortage) {
        return isFresh(shortage, lookedAt);
    }

    private static boolean isFresh(@Nullable Span shortage, Span at) {
        return shortage != null && shortage.plus(KILL_FOLLOWS).exceeds(at);
    }

    private static Verdict verdict(Reason reason, boolean certain) {
        return certain ? Verdict.of(reason) : Verdict.probably(reason);
    }
}

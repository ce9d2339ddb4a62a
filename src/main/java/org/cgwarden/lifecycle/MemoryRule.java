package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.OomEvidence;
import org.jspecify.annotations.Nullable;

/**
 * The kernel holds the memory limit, and kills one process. This rule ends the rest of the job, on the kernel's word.
 */
final class MemoryRule implements LimitRule {
    /** The time that a workflow's wrapper gets to write that its task has failed, even to a slow file server. */
    private static final Span WRAPPERS_GRACE = Span.seconds(30);

    private static final Span AUDIT_INTERVAL = Span.millis(500);

    /**
     * The kernel tells that the job's limit has run out before it picks a victim, and an owned job is ended at once. A
     * watched job waits for the victim. If the job were already dying, the kernel would count no kill for the scheduler
     * to see, or would kill the scheduler's daemon. There is no wait if the count cannot be read, as when the cgroups
     * are gone.
     */
    @Override
    public @Nullable Verdict reached(Draft job) {
        // During a grace for memory, the kernel may still be telling of the shortage that began the grace.
        if (job.before.onOom() != OnOom.JOB
                || (job.grace != null && job.grace.verdict().reason() != Reason.WALL_TIME_LIMIT)) {
            return null;
        }
        OomEvidence oom = job.seen.oom();
        boolean ranOut = oom != null
                && job.steps.oomHeldSince() == null
                && job.before.oom().hasJustRunOut(oom, job.seen.listeningSince())
                && (oom.kills() == null || !job.home.schedulerHolds(Controller.MEMORY));
        return ranOut ? Verdict.of(Reason.MEMORY_LIMIT) : job.oomKill;
    }

    /** File cache would have been dropped to make room, so only resident memory counts against the limit. */
    @Override
    public @Nullable Verdict wouldHaveReached(Draft job) {
        MemorySample sample = job.seen.memory();
        boolean holdsTooMuch = sample != null
                && sample.resident()
                        .exceeds(job.memoryLimit().plus(job.limits.swap().value()));
        return holdsTooMuch || (job.oomKill != null && job.oomKill.reason() == Reason.MEMORY_LIMIT)
                ? Verdict.of(Reason.MEMORY_LIMIT)
                : null;
    }

    @Override
    public boolean explainsAnEnd() {
        return true;
    }

    /** A job that is found empty may have run out of memory at any time during an outage. */
    @Override
    public void strike(Draft job, Verdict reason) {
        if (job.treatment.kind() == JobKind.WORKFLOW
                && job.grace == null
                && job.claim == null
                && !job.seen.isEmpty()
                && !job.joining) {
            GraceRule.begin(job, reason, WRAPPERS_GRACE);
            return;
        }
        Endings.drain(job, reason, job.claim != null && job.is(Job.Mark.MAY_HAVE_ENDED) ? job.claim.at() : null);
    }

    /** The kernel gives notice of its own limit, so only an audit has to look. */
    @Override
    public void watch(Draft job) {
        if (job.isAudited()
                && job.limits.memory().isSet()
                && !job.exceeded.contains(Reason.MEMORY_LIMIT)
                && !job.agenda.has(Deadline.AUDITED_MEMORY)) {
            job.lookIn(Deadline.AUDITED_MEMORY, AUDIT_INTERVAL);
        }
    }
}

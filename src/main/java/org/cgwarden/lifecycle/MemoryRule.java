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
     * The kernel reports that the job's limit has run out before it picks a victim. An owned job is ended at once, but
     * a watched job waits for the victim. If cgwarden killed first, the kernel would count no OOM kill, so Slurm would
     * not record OUT_OF_MEMORY; or the kernel would pick the scheduler's daemon. There is no wait if the count of kills
     * cannot be read, as when the cgroups are gone.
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

    /** A workflow's wrapper gets time to report its task's failure. Any other job ends now. */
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
        // A job that may have ended while no agent ran did not end now. Only a report of its end can tell when it did.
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

package org.cgwarden.supervisor;

import com.google.common.collect.Comparators;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.concurrent.CompletableFuture;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Controller;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.LimitValues;
import org.cgwarden.model.Limits;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.policy.Policy;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Changes the limits of a running job, never so that it dies of the change. */
@Singleton
final class Updater {
    private static final Logger LOG = LoggerFactory.getLogger(Updater.class);

    /** Room for page tables and for the job's next few allocations. */
    private static final Size LEAST_HEADROOM = Size.mebibytes(4);

    private static final int HEADROOM_FRACTION = 50;

    private final Guards tools;

    @Inject
    Updater(Guards tools) {
        this.tools = tools;
    }

    CompletableFuture<JobRecord> update(Job job, LimitValues change, String source) {
        Limits next = changed(job, change, source);
        job.gauge.sample();
        refuseIfPassed(change.cpuTime(), job.gauge.cpuUsed(), "CPU time");
        refuseIfPassed(change.cpuTimeSoft(), job.gauge.cpuUsed(), "CPU time");
        refuseIfPassed(change.wallTime(), job.age(), "wall time");
        boolean memory = change.memory() != null || change.swap() != null;
        boolean pids = change.pids() != null;
        JobCgroup cgroup = job.cgroup;
        if ((memory && cgroup.isForeign(Controller.MEMORY)) || (pids && cgroup.isForeign(Controller.PIDS))) {
            throw Refusal.ofRequest(job + " lives in its scheduler's cgroups, which hold that limit: change it there");
        }
        boolean enforced = !job.isAudited();
        boolean lowered = job.limits.memory().value().exceeds(next.memory().value());
        job.changes++;
        return CompletableFuture.runAsync(
                        () -> {
                            if (enforced && memory) {
                                limitMemory(cgroup, next, lowered);
                            }
                            if (enforced && pids) {
                                cgroup.limitPids(next.pids().value());
                            }
                        },
                        job.cgroupLane)
                .whenCompleteAsync((done, failure) -> job.changes--, tools.loop)
                .thenComposeAsync(done -> commit(job, change, source), tools.loop);
    }

    private static Limits changed(Job job, LimitValues change, String source) {
        return Admission.inWholePages(Policy.update(job.limits, job.facts.slots(), change, source));
    }

    private CompletableFuture<JobRecord> commit(Job job, LimitValues change, String source) {
        if (!job.isRunning() || job.guard == null) {
            throw Refusal.ofRequest(job + " ended before its limits could be changed");
        }
        job.limits = changed(job, change, source);
        job.softLimitSent &= change.cpuTimeSoft() == null;
        LOG.info(
                "{} now has memory {}, CPU time {} and wall time {}, from {}",
                job,
                job.limits.memory().value(),
                job.limits.cpuTime().value(),
                job.limits.wallTime().value(),
                source);
        job.guard.limitsChanged();
        JobRecord record = job.record();
        return tools.journal.save(job).thenApply(saved -> record);
    }

    private static void refuseIfPassed(@Nullable Span limit, Span used, String what) {
        if (limit != null && !limit.exceeds(used)) {
            throw Refusal.ofRequest("the job has already used " + used + " of " + what + ", so a limit of " + limit
                    + " would end it: give more, or use kill");
        }
    }

    private static void limitMemory(JobCgroup cgroup, Limits limits, boolean lowered) {
        Size limit = limits.memory().value();
        Size held = cgroup.memory()
                .map(now -> Comparators.max(
                        now.resident(),
                        new Size(Math.max(0, now.total().bytes() - now.cache().bytes()))))
                .orElse(Size.ZERO);
        Size needed = held.plus(Comparators.max(LEAST_HEADROOM, new Size(held.bytes() / HEADROOM_FRACTION)));
        Refusal tooLow = Refusal.ofRequest("the job holds " + held + " that it cannot give back, so a memory limit of "
                + limit + " could kill it: give more than " + needed);
        if (lowered && needed.exceeds(limit)) {
            throw tooLow;
        }
        try {
            cgroup.limitMemory(limit, limits.swap().value());
        } catch (SystemError failed) {
            throw failed.is(SystemError.EBUSY) ? tooLow : failed;
        }
    }
}

package org.cgwarden.supervisor;

import com.google.common.collect.Comparators;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.MemorySample;

/** Writes a running job's new limits. It refuses a memory limit so low that the change could kill the job. */
final class LimitWriter {
    /** Room for page tables and for the job's next few allocations. */
    private static final Size LEAST_HEADROOM = Size.mebibytes(4);

    private static final int HEADROOM_FRACTION = 50;

    private LimitWriter() {}

    static void write(JobCgroup cgroup, Job job, Limits next, LimitValues change) {
        if (!job.isAudited() && (change.memory() != null || change.swap() != null)) {
            limitMemory(
                    cgroup,
                    next,
                    job.limits().memory().value().exceeds(next.memory().value()));
        }
        if (!job.isAudited() && change.pids() != null) {
            cgroup.limitPids(next.pids().value());
        }
    }

    private static void limitMemory(JobCgroup cgroup, Limits limits, boolean lowered) {
        Size limit = limits.memory().value();
        MemorySample now = cgroup.counters().sample().memory();
        Size held = now == null
                ? Size.ZERO
                : Comparators.max(
                        now.resident(),
                        new Size(Math.max(0, now.total().bytes() - now.cache().bytes())));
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

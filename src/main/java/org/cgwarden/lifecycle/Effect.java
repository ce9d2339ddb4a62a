package org.cgwarden.lifecycle;

import java.util.List;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Verdict;

/** What a step asks the supervisor to do. */
public sealed interface Effect {
    /** The task's result comes back as an event. */
    record Begin(Task task) implements Effect {}

    /**
     * Look at the job again before it can have used {@code remaining} more CPU time on these CPUs. An unlimited time
     * cancels the look.
     */
    record WatchCpu(Span remaining, CpuSet cpus) implements Effect {}

    /** Tell the admin that the job has become stuck. Nothing waits for that. */
    record TellStuck() implements Effect {}

    /** Warn the admin's hook and the job's terminal that the job is idle. Nothing waits for that. */
    record TellIdle() implements Effect {}

    /** Tell the job's terminal, if it has one, why the kernel has killed one of its processes. */
    record TellLoss(Verdict cause) implements Effect {}

    /** Write a line to the log, after the job's name. The log's thread puts a value in each pair of braces. */
    record Log(boolean warning, String format, List<Object> values) implements Effect {}
}

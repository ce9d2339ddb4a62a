package org.cgwarden.cgroup;

import org.cgwarden.lifecycle.Event;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.observe.Snapshot;
import org.jspecify.annotations.Nullable;

/** Follows the steps that a scheduler runs for one attempt of a job. Each step has a cgroup that comes and goes. */
public interface StepWatch extends AutoCloseable {
    /** Opens the watches. It is called on the event thread, and the handler runs there too. */
    interface Source {
        /** Null if the job's cgroups can be found only through a process that joins it. */
        @Nullable
        StepWatch watch(JobFacts job, Runnable handler);
    }

    /**
     * Reads the kernel's pending events, and returns all that is known of the steps. The result's {@code holdsFirst} is
     * false unless {@code withFirst} is true.
     */
    Snapshot.Steps read(boolean withFirst);

    /** The last task of that step has ended. Null means every step. */
    void ended(@Nullable String step);

    /**
     * While this is on, a task is killed as soon as it enters a step. That is usually before the task runs its program.
     */
    void bar(boolean on);

    /** Looks into the steps. Blocks. */
    Event.StepsFound inspect();

    @Override
    void close();
}

package org.cgwarden.lifecycle;

import com.google.common.collect.ImmutableList;
import org.cgwarden.model.Span;

/**
 * Work for a job that may block, fail or hang. A job runs one task of each kind at a time, and a task that fails is
 * tried again. A caller's answer waits for a task only as long as the task's patience, but a slow task is never treated
 * as done.
 */
public enum Task {
    CREATE(Span.UNLIMITED),
    SAVE(Span.seconds(1)),
    /** Saves the state beside the socket, while the state directory fails or hangs. */
    SAVE_SPARE(Span.seconds(2)),
    BIND(Span.seconds(5)),
    /** Finds the steps that the job's scheduler runs. If the job has been killed, this kills them too. */
    FIND_STEPS(Span.seconds(5)),
    SIGNAL_SOFT_LIMIT(Span.UNLIMITED),
    SEND_OWNERS_SIGNAL(Span.UNLIMITED),
    SEND_SCHEDULERS_SIGNAL(Span.UNLIMITED),
    /** Sends SIGTERM for a wall limit. For memory, kills all but a workflow's wrapper. */
    BEGIN_GRACE(Span.UNLIMITED),
    /** Finds what a job that uses little CPU time has read, written and been typed. */
    PROBE(Span.UNLIMITED),
    /** Freezes or thaws the job, as its suspension says. */
    FREEZE(Span.seconds(8)),
    ASK_SCHEDULER(Span.millis(1500)),
    /** Kills the job's processes, or moves them out if they are spared. The task fails while a process is left. */
    EMPTY(Span.UNLIMITED),
    APPEND(Span.millis(1500)),
    ANNOUNCE(Span.millis(1500)),
    TELL_SCHEDULER(Span.millis(1500)),
    DELETE_STATE(Span.seconds(1)),
    REMOVE_CGROUPS(Span.seconds(3)),

    // The observer's inspections, under the same names.
    CENSUS(Span.millis(250)),
    SURVEY(Span.UNLIMITED),
    FIND_ESCAPES(Span.millis(250)),
    READ_GPUS(Span.UNLIMITED);

    /** These wait until the state is saved, so that a later agent does not send the signal again. */
    static final ImmutableList<Task> SIGNALS =
            ImmutableList.of(SIGNAL_SOFT_LIMIT, SEND_OWNERS_SIGNAL, SEND_SCHEDULERS_SIGNAL, BEGIN_GRACE);

    final Span patience;

    Task(Span patience) {
        this.patience = patience;
    }
}

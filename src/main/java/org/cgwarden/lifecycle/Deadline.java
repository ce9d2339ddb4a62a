package org.cgwarden.lifecycle;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import java.util.Set;
import org.cgwarden.observe.Snapshot.Part;

/** A reason to look at a job at a set time, with the parts to read. A deadline decides nothing: the readings do. */
public enum Deadline {
    WALL_LIMIT(Set.of(Part.COMMANDS, Part.MEMBERS, Part.STOPPED, Part.CPU)),
    /** A time limit seems reached. The job is ended only if a second reading agrees, and it still has a process. */
    TIME_IS_UP(Set.of(Part.COMMANDS, Part.MEMBERS, Part.STOPPED, Part.CPU)),
    OOM_KILL(Set.of(Part.OOM)),
    AUDITED_MEMORY(Set.of(Part.USAGE)),
    /** A signal that warns of the wall limit is due. */
    OWNERS_SIGNAL(Set.of(Part.MEMBERS, Part.STOPPED)),
    SCHEDULERS_SIGNAL(Set.of(Part.MEMBERS, Part.STOPPED)),
    GRACE(Set.of(Part.COMMANDS, Part.MEMBERS)),
    IDLE(Set.of(Part.COMMANDS, Part.MEMBERS, Part.STOPPED, Part.CPU)),
    /** The scheduler may have suspended or resumed the job. The kernel gives no notice of either. */
    STOPPED(Set.of(Part.STOPPED)),
    /** A step has begun or ended. */
    STEP_CHANGED(Part.COUNTERS),
    /** A step's task may have executed the owner's program by now. The kernel gives no notice of that. */
    STEP_STARTING(Set.of()),
    /** The scheduler may have made or removed the job's cgroups, and the agent does not hear of its steps. */
    BETWEEN_STEPS(Set.of(Part.MEMBERS, Part.CPU, Part.OOM, Part.USAGE)),
    EPILOG_OVERDUE(Set.of(Part.COMMANDS, Part.MEMBERS)),
    STUCK(Part.COUNTERS),
    /** A reading has failed. */
    RETRY(Part.ALL);

    final ImmutableSet<Part> parts;

    Deadline(Set<Part> parts) {
        this.parts = Sets.immutableEnumSet(parts);
    }
}

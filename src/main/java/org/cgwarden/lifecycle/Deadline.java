package org.cgwarden.lifecycle;

import static org.cgwarden.lifecycle.Snapshot.Part.COMMANDS;
import static org.cgwarden.lifecycle.Snapshot.Part.CPU;
import static org.cgwarden.lifecycle.Snapshot.Part.EXISTENCE;
import static org.cgwarden.lifecycle.Snapshot.Part.LIMITS;
import static org.cgwarden.lifecycle.Snapshot.Part.MEMBERS;
import static org.cgwarden.lifecycle.Snapshot.Part.OOM;
import static org.cgwarden.lifecycle.Snapshot.Part.USAGE;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import java.util.Set;

/** A reason to look at a job at a set time, with what to look at. A deadline never decides anything itself. */
public enum Deadline {
    WALL_LIMIT(Set.of(COMMANDS, MEMBERS, Snapshot.Part.STOPPED, CPU)),
    /** A time limit seems reached, which takes a second reading and somebody to kill. */
    TIME_IS_UP(Set.of(COMMANDS, MEMBERS, Snapshot.Part.STOPPED, CPU)),
    OOM_KILL(Set.of(OOM)),
    AUDIT(Set.of(USAGE)),
    /** A process has joined, and has had time to become its program. */
    CENSUS(Set.of()),
    GPU_SAMPLE(Set.of()),
    SAMPLE(Set.of(Snapshot.Part.STOPPED, CPU)),
    /** The rest of a sample, for a job that has run since the last. */
    FULL_SAMPLE(Set.of(OOM, USAGE, LIMITS, EXISTENCE)),
    /** Its scheduler may have suspended or resumed it, of which the kernel gives no notice. */
    STOPPED(Set.of(Snapshot.Part.STOPPED)),
    IDLE(Set.of(COMMANDS, MEMBERS)),
    STUCK(Snapshot.Part.COUNTERS),
    /** A reading has failed. */
    RETRY(Snapshot.Part.ALL);

    final ImmutableSet<Snapshot.Part> parts;

    Deadline(Set<Snapshot.Part> parts) {
        this.parts = Sets.immutableEnumSet(parts);
    }
}

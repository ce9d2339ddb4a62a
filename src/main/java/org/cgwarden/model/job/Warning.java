package org.cgwarden.model.job;

import java.util.function.Supplier;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;
import org.cgwarden.model.Text;

/**
 * Why a job's record is not a clean one. Code goes by the kind, and only people read the text. The text is made when it
 * is asked for, so the event thread can make a warning cheaply.
 */
public final class Warning {
    public enum Kind {
        STATE_LOST,
        PARTLY_SEEN,
        END_UNSEEN,
        KILLS_UNSEEN,
        SUSPENSION_UNSEEN,
        ESCAPED,
        LEFT_OUTSIDE,
        BAD_CPU_READING,
        ON_OOM_IGNORED,
        WARN_IGNORED,
        RERUNS_IGNORED,
        LOOSELY_BOUND,
        TOO_MANY_THREADS,
        GPUS_UNKNOWN,
        MEMORY_LIMIT_NOT_HELD,
        MEMORY_CHANGED,
        PIDS_CHANGED,
        CPUS_CHANGED,
        /** The kind is not known, as with a warning that another release has written. */
        OTHER
    }

    /** An agent took the job over from its cgroups alone. */
    public static final Warning STATE_LOST = worded(
            Kind.STATE_LOST, "its state could not be read, so its time limits were lost, and its figures are unknown");

    public static final Warning PARTLY_SEEN = worded(
            Kind.PARTLY_SEEN,
            "part of it ran while no agent could count it, so its CPU time and memory peak are unknown");
    public static final Warning END_UNSEEN =
            worded(Kind.END_UNSEEN, "no agent saw it end, so its wall time is unknown");
    public static final Warning KILLS_UNSEEN = worded(
            Kind.KILLS_UNSEEN,
            "a step may have ended unseen, so the kernel may have killed processes that are not counted");
    public static final Warning SUSPENSION_UNSEEN =
            worded(Kind.SUSPENSION_UNSEEN, "the length of a suspension is unknown, because no agent saw when it ended");
    public static final Warning ESCAPED =
            worded(Kind.ESCAPED, "a process left its cgroups, and was then neither limited nor counted");
    public static final Warning BAD_CPU_READING =
            worded(Kind.BAD_CPU_READING, "its CPU counter gave an impossible reading, which was ignored");
    public static final Warning ON_OOM_IGNORED =
            worded(Kind.ON_OOM_IGNORED, "CGWARDEN_ON_OOM is ignored: set it to job or process");
    public static final Warning WARN_IGNORED =
            worded(Kind.WARN_IGNORED, "CGWARDEN_WARN is ignored: set it to a signal and a time, like USR1@5m");
    public static final Warning RERUNS_IGNORED =
            worded(Kind.RERUNS_IGNORED, "CGWARDEN_RERUNS is ignored: set it to a number from 0 to " + Reruns.MOST);
    public static final Warning LOOSELY_BOUND = worded(
            Kind.LOOSELY_BOUND,
            "it is bound only by affinity, which it could widen, because no cpuset is delegated to you");

    public static final Warning GPUS_UNKNOWN = worded(
            Kind.GPUS_UNKNOWN,
            "cgwarden could not tell which GPUs its scheduler gave it, so it recorded none and confined nothing");

    private final Kind kind;
    private final Supplier<String> text;

    private Warning(Kind kind, Supplier<String> text) {
        this.kind = kind;
        this.text = text;
    }

    /** A warning whose text exists already, such as one from a stored record. */
    public static Warning worded(Kind kind, String text) {
        return new Warning(kind, () -> text);
    }

    /** {@code system} is the name of the batch system whose cgroup holds the process. */
    public static Warning leftInCgroupOf(String system) {
        return new Warning(
                Kind.LEFT_OUTSIDE,
                () -> "a process stays in " + system + "'s cgroup, where cgwarden neither limits nor counts it");
    }

    public static Warning tooManyThreads(int threads, int cpus) {
        return new Warning(
                Kind.TOO_MANY_THREADS,
                () -> "OMP_NUM_THREADS is " + threads + ", but the job has " + Text.count(cpus, "CPU")
                        + ": unset it, or ask for more CPUs");
    }

    public static Warning memoryLimitNotHeld(Size limit) {
        return new Warning(
                Kind.MEMORY_LIMIT_NOT_HELD,
                () -> "its memory limit of " + limit
                        + " does not hold, since it lives in LSF's cgroup, which has none");
    }

    public static Warning memoryChanged(Size from, Size to) {
        return changed(Kind.MEMORY_CHANGED, "memory limit", from, to);
    }

    public static Warning pidsChanged(Count from, Count to) {
        return changed(Kind.PIDS_CHANGED, "process limit", from, to);
    }

    public static Warning cpusChanged(CpuSet from, CpuSet to) {
        return changed(Kind.CPUS_CHANGED, "set of CPUs", from, to);
    }

    private static Warning changed(Kind kind, String what, Object from, Object to) {
        return new Warning(kind, () -> "its " + what + " was changed from outside, from " + from + " to " + to);
    }

    public Kind kind() {
        return kind;
    }

    /** In a record read from an archive, this is untrusted text. */
    public String text() {
        return text.get();
    }

    /** Compares the text, since a stored record holds nothing else and a warning must equal its stored copy. */
    @Override
    public boolean equals(Object other) {
        return other == this || (other instanceof Warning that && kind == that.kind && text().equals(that.text()));
    }

    @Override
    public int hashCode() {
        return kind.hashCode();
    }

    @Override
    public String toString() {
        return text();
    }
}

package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.observe.Snapshot.SchedulersCgroups;

/** Whose cgroups a job lives in: cgwarden's for an owned job, or the scheduler's for a watched job. */
public sealed interface Home {

    /** A hook gives up after it has waited this long for an agent. */
    Span HOOKS_GIVE_UP = Span.seconds(10);

    /** For how long the agent may count on a hook's wait. */
    Span HOOKS_WAIT = HOOKS_GIVE_UP.minus(Span.seconds(1));

    /**
     * How long a step's last hook keeps the step's cgroups for the agent to read. Zero if the scheduler calls no such
     * hook.
     */
    static Span hooksWait(JobFacts job) {
        Origin origin = job.origin();
        return origin != null && origin.context().containsKey(Origin.NO_LAST_HOOK) ? Span.ZERO : HOOKS_WAIT;
    }

    /** The scheduler's cgroups, for each controller that is the scheduler's. */
    CgroupPaths schedulers();

    /** The job's CPU time, from the counters that a look has found and the total that was known before. */
    Span cpuTime(Span own, SchedulersCgroups theirs, Span known);

    /** Notes the counters of a look, once the meter has accepted them. The arguments are as for {@link #cpuTime}. */
    default Home counted(Span own, SchedulersCgroups theirs, Span known) {
        return this;
    }

    /**
     * Whether the scheduler may have removed cgroups that the agent never read, given that a look now finds {@code
     * theirs}.
     */
    default boolean hasMissed(SchedulersCgroups theirs, Span now) {
        return false;
    }

    /**
     * The home of a job whose cgroups are gone. New cgroups at the same paths may belong to the job's next attempt, so
     * the agent neither counts nor kills in them until it knows that they are this attempt's.
     */
    default Home lostTrack(Span own, Span known) {
        return this;
    }

    /** Whether the job's CPU time includes that of cgroups which are gone. */
    default boolean hasEarlierCgroups() {
        return false;
    }

    /**
     * The job's figures have just been read, as a task ended or while the job was empty. So no step can end unread
     * before {@code until}.
     */
    default Home atRest(Span until) {
        return this;
    }

    /** The job is at work again. It may use more than the agent has read, and no hook is keeping its cgroups. */
    default Home atWork() {
        return this;
    }

    /** Whether the scheduler may remove or make the job's cgroups at any moment, so that the job must be looked at. */
    default boolean isBetweenSteps(Span now) {
        return false;
    }

    /** A process is joining the job, and the scheduler keeps that process in the cgroups {@code theirs}. */
    default Home joinedIn(CgroupPaths theirs, Span now) {
        return Watched.expected(now.plus(HOOKS_WAIT)).joinedIn(theirs, now);
    }

    /** The cgroups that the job has just entered are known to be that generation, and have yet to be read. */
    default Home inGeneration(long found) {
        return this;
    }

    default boolean isInSchedulers() {
        return !schedulers().directories().isEmpty();
    }

    /** Whether it is a watched job whose scheduler has no cgroups for it, as far as the agent knows. */
    default boolean isBetweenCgroups() {
        return this instanceof Watched && !isInSchedulers();
    }

    default boolean schedulerHolds(Controller controller) {
        return schedulers().has(controller);
    }

    /** The generation of the scheduler's cgroups that were last read, or zero if there were none. */
    default long generation() {
        return 0;
    }

    /** Whether the next home has new cgroups of the scheduler's, whose counters began at zero. */
    default boolean isReplacedBy(Home next) {
        return !schedulers().equals(next.schedulers())
                || (next.generation() != 0 && next.generation() != generation() && generation() != Watched.UNREAD);
    }

    /** cgwarden makes the job's cgroups, and keeps them until the job is recorded. Their counters are always whole. */
    record Owned() implements Home {
        @Override
        public CgroupPaths schedulers() {
            return CgroupPaths.NONE;
        }

        @Override
        public Span cpuTime(Span own, SchedulersCgroups theirs, Span known) {
            return own;
        }
    }

    /**
     * The scheduler makes the job's cgroups for its first step, removes them after its last, and may do so many times.
     * So the job's CPU time is a sum over them. A task's last hook keeps its cgroups until the agent has read them,
     * unless the hook gives up.
     *
     * @param schedulers empty unless they have been found, or a process has shown where they are
     * @param generation the generation of the cgroups that were last read; zero if there were none
     * @param cpuBefore the CPU time of earlier generations
     * @param wholeUntil until this time a hook keeps any new step's cgroups, so a look that finds other cgroups, or
     *     none, has missed nothing
     */
    record Watched(CgroupPaths schedulers, long generation, Span cpuBefore, Span wholeUntil) implements Home {
        /** Release 0.2.0 did not save which generation it had read. */
        public static final long UNREAD = -1;

        /** For a job that is starting, and that its scheduler will put in cgroups. */
        public static Watched expected(Span wholeUntil) {
            return new Watched(CgroupPaths.NONE, 0, Span.ZERO, wholeUntil);
        }

        @Override
        public Span cpuTime(Span own, SchedulersCgroups theirs, Span known) {
            return own.plus(cpuBefore(own, theirs, known)).plus(theirs.cpu());
        }

        private Span cpuBefore(Span own, SchedulersCgroups theirs, Span known) {
            boolean countsAnew =
                    generation == UNREAD && known.exceeds(own.plus(cpuBefore).plus(theirs.cpu()));
            return schedulerHolds(Controller.CPUACCT) && generation != 0 && (countsAnew || !continuesIn(theirs))
                    ? known.minus(own)
                    : cpuBefore;
        }

        private boolean continuesIn(SchedulersCgroups theirs) {
            return theirs.generation() != 0 && (generation == UNREAD || generation == theirs.generation());
        }

        @Override
        public Home counted(Span own, SchedulersCgroups theirs, Span known) {
            boolean made = theirs.generation() != 0 && theirs.generation() != generation;
            return new Watched(
                    schedulers, theirs.generation(), cpuBefore(own, theirs, known), made ? Span.ZERO : wholeUntil);
        }

        @Override
        public boolean hasMissed(SchedulersCgroups theirs, Span now) {
            return keepsCounters() && !continuesIn(theirs) && now.exceeds(wholeUntil);
        }

        @Override
        public Home lostTrack(Span own, Span known) {
            return new Watched(CgroupPaths.NONE, 0, cpuBefore(own, SchedulersCgroups.NONE, known), Span.ZERO);
        }

        @Override
        public boolean hasEarlierCgroups() {
            return cpuBefore.nanos() > 0;
        }

        private boolean keepsCounters() {
            return !isInSchedulers() || schedulerHolds(Controller.CPUACCT) || schedulerHolds(Controller.MEMORY);
        }

        @Override
        public Home inGeneration(long found) {
            return new Watched(schedulers, found, cpuBefore, Span.ZERO);
        }

        @Override
        public Home atRest(Span until) {
            return new Watched(schedulers, generation, cpuBefore, until);
        }

        @Override
        public Home atWork() {
            return new Watched(schedulers, generation, cpuBefore, Span.ZERO);
        }

        @Override
        public boolean isBetweenSteps(Span now) {
            return keepsCounters() && wholeUntil.exceeds(now);
        }

        @Override
        public Home joinedIn(CgroupPaths theirs, Span now) {
            // New cgroups cannot go before they are read, because the joining process's hook waits in them.
            boolean read = theirs.equals(schedulers) && generation != 0;
            return read ? atWork() : new Watched(theirs, 0, cpuBefore, wholeUntil);
        }
    }
}

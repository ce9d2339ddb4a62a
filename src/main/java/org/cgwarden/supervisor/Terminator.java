package org.cgwarden.supervisor;

import com.google.common.collect.Comparators;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.model.Controller;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The end of a job: save the verdict, empty the cgroups, read the counters, write the record, remove the rest. */
@Singleton
final class Terminator {
    static final int KILLED_STATUS = 137;

    private static final Logger LOG = LoggerFactory.getLogger(Terminator.class);

    /** A disk may hold up a kill this long. After a crash within it, the next agent finds the cause again. */
    private static final Span SAVE_PATIENCE = Span.millis(10);

    private static final Span RECORD_PATIENCE = Span.millis(1500);
    private static final Span STUCK_AFTER = Span.seconds(3);
    private static final Span SHORTEST_RETRY = Span.millis(1);
    private static final Span LONGEST_RETRY = Span.seconds(2);
    private static final CompletableFuture<Void> AT_ONCE = CompletableFuture.completedFuture(null);
    private static final long FIRST_PAUSE_NANOS = 100_000;
    private static final long LAST_PAUSE_NANOS = 4_000_000;

    private final EventLoop loop;
    private final JobTable table;
    private final Journal journal;
    private final Binder binder;
    private final Recorder recorder;
    private final Workers workers;

    @Inject
    Terminator(EventLoop loop, JobTable table, Journal journal, Binder binder, Recorder recorder, Workers workers) {
        this.loop = loop;
        this.table = table;
        this.journal = journal;
        this.binder = binder;
        this.recorder = recorder;
        this.workers = workers;
    }

    void end(Job job, Verdict verdict) {
        end(job, verdict, Monotonic.now());
    }

    /** The first verdict stands. */
    void end(Job job, Verdict verdict, Span at) {
        if (!job.isRunning()) {
            return;
        }
        if (verdict.reason() == Reason.ENDED_BY_SCHEDULER) {
            // A short job may have had no sample yet, and some kernels keep no peak.
            job.gauge.sampleMemory(false);
        }
        job.decide(verdict, at);
        if (verdict.reason().isKill() && !job.commands.isEmpty()) {
            job.exitStatus = KILLED_STATUS;
        }
        job.verdictSaved = journal.save(job);
        empty(job, Monotonic.now(), loop.within(SAVE_PATIENCE, job.verdictSaved));
        if (job.guard != null) {
            job.guard.standDown();
        }
    }

    /** Saves the job's state, and completes soon even if the disk hangs. */
    CompletableFuture<Void> saved(Job job) {
        return loop.within(SAVE_PATIENCE, journal.save(job));
    }

    /** Empties a job that has its verdict. */
    void resume(Job job) {
        empty(job, Monotonic.now(), AT_ONCE);
    }

    private void empty(Job job, Span began, CompletableFuture<Void> signal) {
        Reason reason = Objects.requireNonNull(job.verdict()).reason();
        boolean spare =
                reason == Reason.RELEASED || reason == Reason.LOST || (job.isAudited() && reason != Reason.KILLED);
        // A process that is joining just now is not listed yet.
        boolean conclusive = job.changes == 0;
        JobCgroup cgroup = job.cgroup;
        Predicate<JobCgroup> emptying =
                spare ? Terminator::evict : reason.isKill() ? Terminator::kill : Terminator::killLeftovers;
        CompletableFuture<Boolean> emptied =
                signal.thenApplyAsync(go -> emptying.test(cgroup), spare ? job.cgroupLane : workers.kills());
        loop.after(emptied, (empty, failure) -> {
            if (Boolean.TRUE.equals(empty) && conclusive) {
                conclude(job);
            } else {
                noteIfStuck(job, began, failure);
                loop.timer(() -> empty(job, began, AT_ONCE)).setIn(retryDelay(began));
            }
        });
    }

    private static Span retryDelay(Span began) {
        return Comparators.min(SHORTEST_RETRY.plus(Monotonic.since(began).dividedBy(8)), LONGEST_RETRY);
    }

    private static boolean killLeftovers(JobCgroup cgroup) {
        return cgroup.processes().isEmpty() || kill(cgroup);
    }

    private static boolean kill(JobCgroup cgroup) {
        cgroup.killAll();
        for (long pause = FIRST_PAUSE_NANOS; pause < LAST_PAUSE_NANOS; pause *= 2) {
            LockSupport.parkNanos(pause);
            if (cgroup.processes().isEmpty()) {
                return true;
            }
        }
        return false;
    }

    private static boolean evict(JobCgroup cgroup) {
        if (cgroup.isForeign(Controller.PIDS)) {
            return true;
        }
        CgroupDirectories.forEachMember(cgroup::processes, process -> cgroup.evict(process.pid()));
        return cgroup.processes().isEmpty();
    }

    private void noteIfStuck(Job job, Span began, @Nullable Throwable failure) {
        if (!job.stuck && Monotonic.since(began).exceeds(STUCK_AFTER)) {
            job.stuck = true;
            job.gauge.sample();
            job.explain();
            LOG.warn(
                    "{} is stuck: {}; it keeps its CPUs until its last process is gone",
                    job,
                    failure == null
                            ? "a process does not die"
                            : Failures.causeOf(failure).getMessage());
            job.settled.complete(null);
        }
    }

    /** Records a job that is empty. */
    void conclude(Job job) {
        if (job.guard != null) {
            job.guard.memory.check();
            job.guard.memory.stop();
            job.guard = null;
        }
        job.stage = Job.Stage.ENDED;
        job.gauge.sample();
        job.explain();
        binder.release(job);
        record(job, true);
    }

    /** A record that the history cannot take waits in the job's state. */
    void record(Job job, boolean announce) {
        JobRecord record = job.record();
        // An agent that finds no verdict in a job's state does not look for its record, and would write a second.
        CompletableFuture<Boolean> written =
                job.verdictSaved.exceptionally(failure -> false).thenCompose(saved -> recorder.write(record, announce));
        loop.after(
                loop.within(RECORD_PATIENCE, announce ? recorder.tellScheduler(record, written) : written),
                (over, never) -> job.settled.complete(null));
        loop.after(written, (result, failure) -> {
            boolean recorded = Boolean.TRUE.equals(result);
            job.recorded = recorded;
            if (!recorded) {
                loop.timer(() -> record(job, false)).setIn(LONGEST_RETRY);
            }
            if (recorded || announce) {
                tidy(job);
            }
        });
    }

    /** Removes what an ended job no longer needs. One that waits for its epilog or its record keeps its state. */
    void tidy(Job job) {
        boolean finished = job.recorded && !job.awaitsEpilog;
        CompletableFuture<?> noted = finished ? journal.delete(job) : journal.save(job);
        loop.after(noted, (done, failure) -> removeCgroups(job, finished, Monotonic.now()));
    }

    private void removeCgroups(Job job, boolean forget, Span began) {
        loop.after(CompletableFuture.supplyAsync(job.cgroup::remove, job.cgroupLane), (removed, failure) -> {
            if (!Boolean.TRUE.equals(removed)) {
                if (Monotonic.since(began).exceeds(STUCK_AFTER) && job.warn("its cgroups could not be removed")) {
                    LOG.warn("{} has ended, but its cgroups are still in use; trying on", job);
                }
                loop.timer(() -> removeCgroups(job, forget, began)).setIn(retryDelay(began));
            } else if (forget) {
                table.remove(job);
            }
        });
    }

    /** The job's id is free again once it has ended. */
    void dismiss(Job job) {
        if (job.awaitsEpilog) {
            job.awaitsEpilog = false;
            if (job.stage == Job.Stage.ENDED && job.recorded) {
                tidy(job);
            } else if (!job.isRunning()) {
                journal.saveSoon(job);
            }
        }
    }
}

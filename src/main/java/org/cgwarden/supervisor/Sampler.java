package org.cgwarden.supervisor;

import com.google.common.collect.Comparators;
import java.util.concurrent.CompletableFuture;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.ProcessTable;
import org.cgwarden.model.Span;

/** Takes a few samples of a job for its report, ever more seldom. No limit depends on them. */
final class Sampler {
    private static final Span FIRST = Span.millis(300);
    private static final Span RAREST = Span.seconds(600);
    private static final Span WORTH_SAVING = Span.seconds(20);
    private static final int MOST_THREADS_LOOKED_AT = 1024;

    private final Job job;
    private final Guard guard;
    private final Guards tools;
    private final EventLoop.Timer timer;
    private Span interval = FIRST;
    private Span usedLastTime = Span.ZERO;

    Sampler(Job job, Guard guard, Guards tools) {
        this.job = job;
        this.guard = guard;
        this.tools = tools;
        timer = tools.loop.timer(this::sample);
    }

    /** Starts over, as when a new command joins. */
    void restart() {
        interval = FIRST;
        timer.setIn(interval);
    }

    void stop() {
        timer.cancel();
    }

    private void sample() {
        // A job that has not run has not changed.
        if (!job.gauge.readCpu() || job.gauge.cpuUsed().exceeds(usedLastTime)) {
            job.gauge.sample();
            guard.inspect();
        }
        if (!job.isRunning()) {
            return;
        }
        Span progress = job.gauge.cpuUsed().minus(usedLastTime);
        usedLastTime = job.gauge.cpuUsed();
        if (progress.times(4).exceeds(interval)) {
            countBusyThreads();
        }
        if (progress.nanos() > 0 && interval.exceeds(WORTH_SAVING)) {
            tools.journal.saveSoon(job);
        }
        interval = Comparators.min(interval.times(progress.nanos() == 0 ? 20 : 3), RAREST);
        timer.setIn(interval);
    }

    private void countBusyThreads() {
        JobCgroup cgroup = job.cgroup;
        tools.loop.after(
                CompletableFuture.supplyAsync(
                        () -> cgroup.threads().stream()
                                .limit(MOST_THREADS_LOOKED_AT)
                                .filter(ProcessTable::wantsCpu)
                                .count(),
                        job.cgroupLane),
                (count, failure) -> job.gauge.countBusyThreads(count == null ? 0 : count.intValue()));
    }
}

package org.cgwarden.supervisor;

import com.google.common.collect.Comparators;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.linux.CpuAlarm;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Signal;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices the moment a job reaches a CPU-time limit. The job cannot get there before remaining / CPUs, so a timer
 * sleeps that long. Where that would mean waking again and again, a perf alarm takes over, which counts only time in
 * which the job runs.
 */
final class CpuGuard {
    private static final Logger LOG = LoggerFactory.getLogger(CpuGuard.class);

    /** The counter moves once a tick, so waking sooner than this tells nothing new. */
    private static final Span SHORTEST_WAIT = new Span(500_000);

    /** A reading lags by up to a tick, so the job may be that much nearer to its limit than it seems. */
    private static final Span USUAL_TICK = Span.millis(4);

    private static final Span LAST_STRETCH = Span.seconds(1);
    private static final Span WORTH_AN_ALARM_WHEN_IDLE = Span.seconds(120);
    private static final Span LONGEST_RETRY = Span.seconds(10);

    /** Without an alarm, the price of not waking without end for a job that idles just under its limit. */
    private static final Span LONGEST_IDLE_FLOOR = Span.millis(10);

    private final Job job;
    private final Guard guard;
    private final Guards tools;
    private final EventLoop.Timer timer;
    private final List<EventLoop.Watch> watches = new ArrayList<>();
    private @Nullable CpuAlarm alarm;
    private @Nullable Object opening;
    private boolean alarmRefused;
    private Span retry = SHORTEST_WAIT;
    private Span usedLastTime = Span.ZERO;
    private Span checkedAt = Monotonic.now();

    CpuGuard(Job job, Guard guard, Guards tools) {
        this.job = job;
        this.guard = guard;
        this.tools = tools;
        timer = tools.loop.timer(() -> check(true));
    }

    void check() {
        check(false);
    }

    private void check(boolean woken) {
        Span threshold = threshold();
        if (!job.isRunning() || threshold.isUnlimited()) {
            stop();
            return;
        }
        // Nothing is done to a job on the word of one reading.
        if (!job.gauge.readCpu() || (!threshold.exceeds(job.gauge.cpuUsed()) && !job.gauge.readCpu())) {
            readAgainLater();
            return;
        }
        retry = SHORTEST_WAIT;
        if (threshold.exceeds(job.gauge.cpuUsed())) {
            sleep(threshold.minus(job.gauge.cpuUsed()), woken);
        } else if (isReached()) {
            timer.cancel();
            guard.timeLimitReached(Reason.CPU_TIME_LIMIT, timer);
            closeAlarm();
        } else {
            sendSoftSignal();
            check(false);
        }
    }

    boolean isReached() {
        return !job.limits.cpuTime().value().exceeds(job.gauge.cpuUsed());
    }

    private Span threshold() {
        Span hard = job.exceeded.contains(Reason.CPU_TIME_LIMIT)
                ? Span.UNLIMITED
                : job.limits.cpuTime().value();
        Span soft = job.softLimitSent || job.isAudited()
                ? Span.UNLIMITED
                : job.limits.cpuTimeSoft().value();
        return hard.exceeds(soft) ? soft : hard;
    }

    private void readAgainLater() {
        guard.inspect();
        if (job.isRunning()) {
            timer.setIn(retry);
            retry = retry.exceeds(LONGEST_RETRY) ? retry : retry.times(4);
        }
    }

    private void sleep(Span remaining, boolean woken) {
        CpuSet cpus = guard.reach();
        Span wait = Comparators.max(remaining.dividedBy(cpus.size()).minus(USUAL_TICK), SHORTEST_WAIT);
        Span progress = job.gauge.cpuUsed().minus(usedLastTime);
        Span elapsed = Monotonic.since(checkedAt);
        usedLastTime = job.gauge.cpuUsed();
        checkedAt = Monotonic.now();
        if (alarm != null && ring(alarm, wait)) {
            timer.cancel();
            return;
        }
        if (alarmRefused && progress.nanos() == 0 && woken) {
            wait = Comparators.max(wait, Comparators.min(elapsed.times(2), LONGEST_IDLE_FLOOR));
        }
        timer.setIn(wait);
        boolean idle = elapsed.times(cpus.size()).exceeds(progress.times(2));
        if (woken && (idle ? WORTH_AN_ALARM_WHEN_IDLE : LAST_STRETCH).exceeds(wait)) {
            openAlarm(cpus);
        }
    }

    private boolean ring(CpuAlarm open, Span wait) {
        try {
            open.ringAfter(wait);
            return true;
        } catch (SystemError failed) {
            refuseAlarm(failed.getMessage());
            closeAlarm();
            return false;
        }
    }

    private void openAlarm(CpuSet cpus) {
        Optional<Path> directory = job.cgroup.perfDirectory();
        alarmRefused |= directory.isEmpty();
        if (opening != null || alarmRefused) {
            return;
        }
        Object thisOpening = new Object();
        opening = thisOpening;
        tools.loop.after(
                CompletableFuture.supplyAsync(() -> CpuAlarm.open(directory.orElseThrow(), cpus), job.cgroupLane),
                (opened, failure) -> {
                    if (thisOpening.equals(opening)) {
                        opening = null;
                        adopt(opened, failure);
                    } else if (opened != null) {
                        job.cgroupLane.execute(opened::close);
                    }
                });
    }

    private void adopt(@Nullable CpuAlarm opened, @Nullable Throwable failure) {
        if (opened == null) {
            refuseAlarm(Failures.causeOf(Objects.requireNonNull(failure)).getMessage());
            return;
        }
        alarm = opened;
        opened.descriptors().forEach(fd -> watches.add(tools.loop.watch(fd, Fd.READABLE, () -> check(true))));
        check(false);
    }

    private void refuseAlarm(@Nullable String why) {
        alarmRefused = true;
        if (!tools.perfRefusalLogged) {
            tools.perfRefusalLogged = true;
            LOG.info("{}: CPU limits are kept by timer alone, which wakes the agent more often", why);
        }
    }

    private void sendSoftSignal() {
        job.softLimitSent = true;
        LOG.info(
                "{} reached its soft CPU time limit of {}: sending SIGXCPU",
                job,
                job.limits.cpuTimeSoft().value());
        JobCgroup cgroup = job.cgroup;
        tools.loop.after(
                tools.terminator.saved(job),
                (saved, never) ->
                        tools.workers.kills().execute(() -> CgroupDirectories.signal(cgroup::processes, Signal.XCPU)));
    }

    /** The alarm counts on the CPUs and the cgroup for which it was opened. */
    void restart() {
        closeAlarm();
        check(false);
    }

    void stop() {
        timer.cancel();
        closeAlarm();
    }

    private void closeAlarm() {
        opening = null;
        watches.forEach(EventLoop.Watch::cancel);
        watches.clear();
        if (alarm != null) {
            job.cgroupLane.execute(alarm::close);
            alarm = null;
        }
    }
}

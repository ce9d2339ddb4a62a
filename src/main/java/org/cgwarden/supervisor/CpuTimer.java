package org.cgwarden.supervisor;

import com.google.common.collect.Comparators;
import java.util.concurrent.Executors;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.lifecycle.Effect;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * Wakes the supervisor before a job has used the rest of its CPU time. The job needs at least that time divided by its
 * CPUs, so a timer sleeps that long. If the timer would have to wake again and again, a perf alarm takes over, which
 * counts only the time in which the job runs.
 */
final class CpuTimer {
    /** The counter moves once a tick, so waking sooner than this tells nothing new. */
    private static final Span SHORTEST_WAIT = new Span(500_000);

    /** A reading lags by up to a tick, so the job may be that much nearer to its limit than it seems. */
    private static final Span USUAL_TICK = Span.millis(4);

    private static final Span LAST_STRETCH = Span.seconds(1);
    private static final Span WORTH_AN_ALARM_WHEN_IDLE = Span.seconds(120);

    /**
     * Without an alarm, a job that idles just under its limit is looked at this often. It may pass the limit by that
     * much.
     */
    private static final Span LONGEST_IDLE_FLOOR = Span.millis(10);

    private final Platform platform;
    private final Kernel kernel;
    private final Runnable look;
    private final Platform.Timer timer;
    private Kernel.@Nullable Alarm alarm;
    private @Nullable Object opening;
    private boolean refused;
    private boolean woken;
    private CpuSet cpus = CpuSet.EMPTY;
    private Span remaining = Span.UNLIMITED;
    private Span watchedAt = Span.ZERO;

    CpuTimer(Platform platform, Kernel kernel, Runnable look) {
        this.platform = platform;
        this.kernel = kernel;
        this.look = look;
        timer = platform.timer(this::wake);
    }

    private void wake() {
        if (remaining.isUnlimited()) {
            // The alarm is closed only now, because closing it blocks, and would have delayed a kill.
            stop();
            return;
        }
        woken = true;
        look.run();
        woken = false;
    }

    void watch(Effect.WatchCpu order, JobCgroup cgroup) {
        Span progress = remaining.minus(order.remaining());
        Span elapsed = platform.now().minus(watchedAt);
        if (!order.cpus().equals(cpus)) {
            stop();
        }
        cpus = order.cpus();
        remaining = order.remaining();
        watchedAt = platform.now();
        Span wait = Comparators.max(remaining.dividedBy(cpus.size()).minus(USUAL_TICK), SHORTEST_WAIT);
        if (remaining.isUnlimited() || (alarm != null && ring(alarm, wait))) {
            timer.setIn(Span.UNLIMITED);
            return;
        }
        if (refused && woken && progress.nanos() == 0) {
            wait = Comparators.max(wait, Comparators.min(elapsed.times(2), LONGEST_IDLE_FLOOR));
        }
        timer.setIn(wait);
        boolean idle = elapsed.times(cpus.size()).exceeds(progress.times(2));
        if (woken && !refused && opening == null && (idle ? WORTH_AN_ALARM_WHEN_IDLE : LAST_STRETCH).exceeds(wait)) {
            open(cgroup, cpus);
        }
    }

    private boolean ring(Kernel.Alarm open, Span wait) {
        try {
            open.ringAfter().accept(wait);
            return true;
        } catch (SystemError failed) {
            stop();
            refused = true;
            return false;
        }
    }

    private void open(JobCgroup cgroup, CpuSet on) {
        Object thisOpening = new Object();
        opening = thisOpening;
        platform.offload(
                Platform.Pool.CGROUPS,
                () -> kernel.openAlarm(cgroup, on, this::wake),
                opened -> {
                    if (thisOpening.equals(opening)) {
                        alarm = opened;
                        wake();
                    } else {
                        close(opened);
                    }
                },
                failure -> refused |= thisOpening.equals(opening));
    }

    /** An alarm counts on the CPUs and the cgroup for which it was opened. */
    void stop() {
        timer.setIn(Span.UNLIMITED);
        opening = null;
        refused = false;
        if (alarm != null) {
            close(alarm);
            alarm = null;
        }
    }

    private void close(Kernel.Alarm old) {
        platform.offload(Platform.Pool.CGROUPS, Executors.callable(old.close()), done -> {}, failure -> {});
    }
}

package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.cgwarden.lifecycle.IdleLedger.Gauge;
import org.cgwarden.lifecycle.IdleLedger.Stretch;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.usage.Activity;
import org.cgwarden.model.usage.GpuReading;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the evidence that a job is idle, whether or not it has an idle limit. The CPU counter comes first. If the job
 * uses little CPU time, a probe then finds what its processes have read, written and been typed.
 */
final class Idleness {
    /** The time over which a job's use is averaged. */
    static final Span LONGEST_WINDOW = Span.seconds(30);

    /** GPUs are read every 10 s, and a longer gap hides what they did. */
    static final Span LONGEST_GPU_GAP = Span.seconds(15);

    private static final Span BETWEEN_READINGS = Span.seconds(1);

    private Idleness() {}

    /** Takes in a look at a running job. */
    static void read(Draft job) {
        IdleLedger last = job.idle;
        Span pause = job.due.contains(Deadline.IDLE) ? Span.ZERO : BETWEEN_READINGS;
        if (job.suspension.isOn() || job.seen.isStopped()) {
            forget(job);
        } else if (job.hasGoodCpuReading()
                && job.now.exceeds(
                        Comparators.max(last.cpu().at(), job.before.startedAt()).plus(pause))) {
            double rate = job.seen.node().idle().cpu() * 1e9;
            job.idle = last.withCpu(fill(job, last.cpu(), job.meter.used().nanos(), rate));
            judgeCpu(job);
        }
    }

    /**
     * Adds a counter's increase to its gauge. Under an idle limit the gauge drains for one window at most, so that a
     * long time between two looks cannot hide a burst of work.
     */
    private static Gauge fill(Draft job, Gauge last, long count, double rate) {
        Span passed = job.now.minus(Comparators.max(last.at(), job.before.startedAt()));
        return last.read(
                count,
                job.now,
                rate,
                window(job),
                job.limits.idleTime().isSet() ? Comparators.min(passed, window(job)) : passed);
    }

    private static Span window(Draft job) {
        return Comparators.min(job.limits.idleTime().value().dividedBy(2), LONGEST_WINDOW);
    }

    private static void judgeCpu(Draft job) {
        IdleLedger idle = job.idle;
        Stretch quiet = idle.quiet();
        if (!isCounted(job)) {
            job.idle = idle.restarted(null);
        } else if (idle.cpu().overflows(window(job))) {
            job.idle = idle.restarted(job.now);
        } else if (idle.awake() || idle.probe() == null || isDue(job, quiet)) {
            job.want(Task.PROBE);
        } else if (quiet != null && !job.agenda.has(Task.PROBE)) {
            job.idle = idle.withQuiet(quiet.until(job.now), idle.data(), idle.probe());
        }
    }

    /**
     * Whether the job has been quiet for its whole limit. It is then probed once more, because a thread may want a CPU
     * and be getting none.
     */
    private static boolean isDue(Draft job, @Nullable Stretch quiet) {
        return quiet != null && !job.limits.idleTime().value().exceeds(job.now.minus(quiet.since()));
    }

    /** Whether all of the job's work would show in its counters. */
    private static boolean isCounted(Draft job) {
        return JobRecord.isWhollyCounted(job.warnings)
                && !job.before.hasLostItsState()
                && !StepRules.hasUnreadStep(job);
    }

    /** Takes in the result of a probe, which extends the quiet stretch or starts it again. */
    static void takeProbe(Draft job, Event.Probed probed) {
        job.finish(Task.PROBE);
        Activity found = probed.found();
        IdleLedger idle = job.idle;
        if (!job.isRunning()) {
            return;
        }
        if (found == null || job.suspension.isOn()) {
            job.idle = idle.restarted(null);
            return;
        }
        Gauge data = fill(job, idle.data(), found.data().bytes(), (double)
                job.seen.node().idle().data().bytes());
        Stretch quiet = idle.quiet();
        boolean still = quiet != null
                && idle.probe() != null
                && idle.probe().input() == found.input()
                && !data.overflows(window(job));
        // A program that only waits may be keeping a GPU busy. If that GPU's use is not read, the job's activity is
        // unknown.
        boolean blind = (found.usesGpu() && !job.hasGpus()) || (found.processes() == 0 && !mayBeEmpty(job));
        job.idle = idle.withQuiet(
                blind ? null : still ? Objects.requireNonNull(quiet).until(probed.at()) : Stretch.at(job.now),
                data,
                found);
    }

    /**
     * Whether an empty job counts as idle. That holds only for an interactive allocation whose steps the agent hears
     * of: any other job may be running elsewhere.
     */
    static boolean mayBeEmpty(Draft job) {
        return job.steps.isListening() && job.facts.context(Origin.INTERACTIVE).isPresent();
    }

    static void takeGpus(Draft job, Map<String, GpuReading> readings) {
        List<Double> use = job.before.usage().gpus().held().stream()
                .flatMap(gpu -> Stream.ofNullable(readings.get(gpu.device())))
                .flatMap(reading -> Stream.ofNullable(reading.busiest()))
                .toList();
        Stretch last = job.idle.gpus();
        if (use.isEmpty() || use.size() < job.before.usage().gpus().held().size() || job.suspension.isOn()) {
            job.idle = job.idle.withGpus(null);
            return;
        }
        boolean still = last != null
                && !job.now.exceeds(last.until().plus(LONGEST_GPU_GAP))
                && Collections.max(use) <= job.seen.node().idle().gpu();
        job.idle = job.idle.withGpus(still ? Objects.requireNonNull(last).until(job.now) : Stretch.at(job.now));
    }

    /** A process has joined the job, or a step has begun. */
    static void noteArrival(Draft job) {
        job.idle = job.idle.restarted(job.now);
    }

    /** The job is suspended, or may be. */
    static void forget(Draft job) {
        job.idle = job.idle.restarted(null).withGpus(null);
    }
}

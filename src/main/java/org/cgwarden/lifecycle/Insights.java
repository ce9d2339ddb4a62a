package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.CounterSample;
import org.cgwarden.model.Footprint;
import org.cgwarden.model.Insight;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.OomEvidence;
import org.cgwarden.model.OomTestimony;
import org.cgwarden.model.ProcessUse;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Strain;
import org.cgwarden.model.Timeline;

/** Gathers what explains a job: its timeline, its waits, and its largest processes. No verdict depends on any of it. */
final class Insights {
    private static final Span TIME_TO_EXEC = Span.millis(20);
    private static final Span CENSUS_LEAD = Span.millis(40);
    private static final Span SHORTEST_LATELY = Span.seconds(5);

    private Insights() {}

    /** After the step's readings, and before its verdict. */
    static void take(Draft job, Event event) {
        if (event instanceof Event.Counted counted) {
            job.agenda = job.agenda.done(counted.task(), job.now);
        }
        if (!job.isRunning() && job.state != Job.State.DRAINING) {
            return;
        }
        takeCounters(job);
        if (event instanceof Event.Counted counted) {
            job.witness =
                    job.witness.counted(counted.census().largest(), !job.isRunning() || job.witness.isStruck(job.now));
            Footprint footprint = counted.census().footprint();
            job.usage = footprint == null
                    ? job.usage
                    : job.usage.with(job.usage.insight().with(footprint));
        }
        if (job.isRunning()) {
            askForCensus(job, event);
        }
        job.witness = job.witness.told(
                job.seen.testimony(),
                Objects.requireNonNullElse(job.usage.memory().oomKills(), 0L));
        if (job.witness.isStruck(job.now)
                || (!job.isRunning()
                        && job.witness.struckAt() != null
                        && !job.seen.testimony().equals(OomTestimony.NONE))) {
            name(job, Culprits.ofMemory(job.witness, job.limits.memory().value()));
        }
    }

    private static void askForCensus(Draft job, Event event) {
        OomEvidence oom = job.seen.oom();
        OomLedger known = job.before.oom();
        if (oom != null && known.isNews(oom) && !(event instanceof Event.Watched)) {
            job.witness = job.witness.struck(known, job.now);
            job.want(Task.CENSUS);
        } else if (Deadlines.isDue(event, Deadline.CENSUS)
                || (oom != null
                        && oom.nearLimitAt() != null
                        && oom.nearLimitAt().exceeds(job.seen.began()))) {
            job.want(Task.CENSUS);
        }
        if (event instanceof Event.Joined && job.limits.memory().isSet() && !job.agenda.has(Deadline.CENSUS)) {
            job.lookIn(Deadline.CENSUS, TIME_TO_EXEC);
        }
        Span threshold = Verdicts.cpuThreshold(job);
        if (!threshold.equals(job.witness.calledFor())
                && !job.before.isAudited()
                && job.meter.used().plus(lead(job, threshold).times(2)).exceeds(threshold)) {
            job.witness = job.witness.called(threshold, job.now);
            job.want(Task.CENSUS);
        }
    }

    /** The CPU time at which to look next: a little before the threshold, until its census is taken. */
    static Span nextStop(Draft job, Span threshold) {
        Span early = threshold.minus(lead(job, threshold));
        return threshold.equals(job.witness.calledFor()) || job.before.isAudited() || !early.exceeds(job.meter.used())
                ? threshold
                : early;
    }

    private static Span lead(Draft job, Span threshold) {
        return Comparators.min(
                threshold.dividedBy(10), CENSUS_LEAD.times(job.reach().size()));
    }

    private static void takeCounters(Draft job) {
        CounterSample sample = job.seen.sample();
        if (sample == null) {
            return;
        }
        Span wall = job.now.minus(job.before.startedAt());
        Insight insight = job.usage.insight();
        Strain.Period whole = new Strain.Period(
                wall.minus(job.suspension.total(job.now)), sample.strain().atLeast(insight.strain()));
        job.pace = job.pace.strained(whole, SHORTEST_LATELY);
        insight = insight.with(whole.strain(), job.isRunning() ? job.pace.lately(whole) : null, sample.swapPeak());
        MemorySample memory = sample.memory();
        job.usage = job.usage.with(insight);
        if (memory != null && job.isRunning()) {
            plot(job, memory.resident());
        }
    }

    /** Frequent queries add no points, unless they find more memory than any has. */
    static void plot(Draft job, Size memory) {
        Span wall = job.now.minus(job.before.startedAt());
        Timeline timeline = job.usage.insight().timeline();
        boolean highest = !timeline.points().isEmpty()
                && timeline.points().stream()
                        .allMatch(
                                point -> memory.bytes() > 1.25 * point.memory().bytes());
        if (highest
                || wall.minus(timeline.end())
                        .exceeds(
                                timeline.points().isEmpty()
                                        ? Sampling.FIRST.dividedBy(2)
                                        : Sampling.usualInterval(wall).dividedBy(2))) {
            job.usage = job.usage.with(job.usage.insight().with(GpuSamples.point(job, wall, memory)));
        }
    }

    /** For a job that is empty. Its timeline ends at its limit if that ended it, and otherwise with what it has left. */
    static void conclude(Draft job, Job.Ending end) {
        Reason reason = end.verdict().reason();
        if (reason == Reason.CPU_TIME_LIMIT) {
            name(job, Culprits.ofCpuTime(job.witness, job.meter.used()));
        } else if (reason != Reason.MEMORY_LIMIT
                && Objects.requireNonNullElse(job.usage.memory().oomKills(), 0L) == 0) {
            name(job, List.of());
        }
        Insight insight = job.usage.insight();
        MemorySample left = job.seen.sample() == null ? null : job.seen.sample().memory();
        boolean full = reason == Reason.MEMORY_LIMIT
                && end.verdict().certain()
                && job.limits.memory().isSet();
        Size memory = full ? job.limits.memory().value() : left == null ? null : left.resident();
        insight = memory == null ? insight : insight.with(new Timeline.Point(end.wall(), memory, job.meter.used()));
        job.usage = job.usage
                .with(insight.with(insight.strain(), null, null))
                .with(job.usage.gpus().changed(gpu -> gpu.after(null, 0)));
    }

    private static void name(Draft job, List<ProcessUse> processes) {
        job.usage = job.usage.with(job.usage.insight().with(processes));
    }
}

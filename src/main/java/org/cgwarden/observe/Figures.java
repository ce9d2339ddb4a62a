package org.cgwarden.observe;

import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.usage.BusyThreads;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.GpuReading;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;
import org.jspecify.annotations.Nullable;

/** Takes a snapshot's counters into a job's usage. A counter that could not be read keeps its last value. */
final class Figures {
    private Figures() {}

    /** {@code atKill} says that the kernel has just told of the job's memory running out. */
    static Usage take(Usage last, Observer.Subject job, Snapshot seen, boolean atKill) {
        CounterSample sample = Objects.requireNonNullElse(seen.sample(), CounterSample.UNKNOWN);
        // The present cgroups' share of user time says nothing of earlier ones'.
        boolean mixed = sample.userShare() != null && job.hasEarlierCgroups();
        Long refused = last.tasks().refusedForks();
        return new Usage(
                mixed
                        ? new Usage.Cpu(job.countedCpu(), null, null)
                        : cpu(last.cpu(), job.countedCpu(), sample.userShare()),
                memory(last.memory(), job, seen, atKill),
                new Usage.Tasks(
                        refused == null || Objects.requireNonNullElse(sample.refusedForks(), 0L) > refused
                                ? sample.refusedForks()
                                : refused,
                        last.tasks().busyThreads(),
                        last.tasks().busyCpus(),
                        last.tasks().leftRunning()),
                last.insight(),
                last.gpus());
    }

    private static Usage.Cpu cpu(Usage.Cpu last, @Nullable Span total, @Nullable Double userShare) {
        if (total == null || (userShare == null && total.equals(last.total()))) {
            return last;
        }
        Double share = userShare != null || last.user() == null || last.total() == null
                ? userShare
                : Double.valueOf(
                        last.user().toSeconds() / Math.max(1e-9, last.total().toSeconds()));
        if (share == null) {
            return new Usage.Cpu(total, null, null);
        }
        Span user = new Span((long) (total.nanos() * share));
        return new Usage.Cpu(total, user, total.minus(user));
    }

    private static Usage.Memory memory(Usage.Memory last, Observer.Subject job, Snapshot seen, boolean atKill) {
        MemorySample now = seen.memory();
        // Of an empty job, only the shared memory that it has left is still its own.
        boolean counts = now != null && job.isRunning() && (seen.isEmpty() ? now.shared() : now.resident()).bytes() > 0;
        boolean fullest = counts
                && now != null
                && (last.fullest() == null
                        || now.resident().exceeds(last.fullest().resident()));
        Size peak = seen.sample() == null ? null : seen.sample().peak();
        return new Usage.Memory(
                Amount.larger(last.peak(), peak),
                Amount.larger(last.needed(), needed(last, now, peak, job.memoryLimit())),
                Amount.larger(last.kernel(), now == null ? null : now.kernel()),
                fullest ? now : last.fullest(),
                latest(now, last.latest()),
                atKill ? latest(now, last.atKill()) : last.atKill(),
                last.samples() + (counts ? 1 : 0),
                latest(job.oomKills(), last.oomKills()));
    }

    /**
     * The most memory that the job can have needed since the last sample. Without a new sample, the kernel's peak is
     * the only bound.
     */
    private static @Nullable Size needed(
            Usage.Memory last, @Nullable MemorySample now, @Nullable Size peak, Size limit) {
        Size earlier = Objects.requireNonNullElse(last.peak(), Size.ZERO);
        if (now == null || peak == null) {
            return peak;
        }
        MemorySample before = Objects.requireNonNullElse(last.latest(), MemorySample.EMPTY);
        return MemoryBound.between(before, earlier, now, peak, limit);
    }

    /** For a job whose scheduler has made new cgroups for it, whose counters begin again. */
    static Usage inNewCgroups(Usage usage) {
        Usage.Memory old = usage.memory();
        return new Usage(
                usage.cpu(),
                new Usage.Memory(
                        old.peak(),
                        old.needed(),
                        old.kernel(),
                        old.fullest(),
                        null,
                        old.atKill(),
                        old.samples(),
                        old.oomKills()),
                usage.tasks(),
                usage.insight(),
                usage.gpus());
    }

    /** For a job of which a part was not counted. Its samples and the kills that were seen are still true. */
    static Usage asFarAsKnown(Usage usage, boolean totals) {
        Usage.Memory seen = usage.memory();
        Long kills = Objects.equals(seen.oomKills(), 0L) ? null : seen.oomKills();
        return new Usage(
                totals ? usage.cpu() : Usage.Cpu.UNKNOWN,
                new Usage.Memory(
                        totals ? seen.peak() : null,
                        totals ? seen.needed() : null,
                        seen.kernel(),
                        seen.fullest(),
                        seen.latest(),
                        seen.atKill(),
                        seen.samples(),
                        kills),
                usage.tasks(),
                usage.insight(),
                usage.gpus());
    }

    /** {@code lasting} of the busy threads were also counted at the sample before. */
    static Usage withBusyThreads(Usage usage, BusyThreads busy, int lasting) {
        Usage.Tasks last = usage.tasks();
        return usage.with(new Usage.Tasks(
                last.refusedForks(),
                most(last.busyThreads(), lasting),
                most(last.busyCpus(), busy.count() > 1 ? busy.cpus() : 0),
                last.leftRunning()));
    }

    private static @Nullable Integer most(@Nullable Integer last, int now) {
        return now > Objects.requireNonNullElse(last, 0) ? Integer.valueOf(now) : last;
    }

    /** Adds a point to the timeline. Frequent queries add none, unless they find more memory than any point has. */
    static Usage plotted(Usage usage, Span age, MemorySample sample, Span cpu) {
        Size memory = sample.resident();
        Timeline timeline = usage.insight().timeline();
        boolean first = timeline.points().isEmpty();
        boolean highest = !first
                && timeline.points().stream()
                        .allMatch(
                                point -> memory.bytes() > 1.25 * point.memory().bytes());
        Span interval = first ? SamplingSchedule.FIRST.interval() : SamplingSchedule.usualInterval(age);
        return highest || age.minus(timeline.end()).exceeds(interval.dividedBy(2))
                ? usage.with(usage.insight().with(point(usage.gpus().held(), age, sample, cpu)))
                : usage;
    }

    /** The point has the latest figures of the job's GPUs, if all of them are known. */
    private static Timeline.Point point(List<GpuUse> gpus, Span age, MemorySample sample, Span cpu) {
        Size memory = sample.resident();
        Timeline.Kinds kinds = new Timeline.Kinds(sample.shared(), sample.cache());
        double utilization = 0;
        Size used = Size.ZERO;
        for (GpuUse gpu : gpus) {
            GpuReading reading = gpu.latest();
            if (reading == null || reading.utilization() == null || reading.used() == null) {
                return new Timeline.Point(age, memory, cpu, null, null, kinds);
            }
            utilization += reading.utilization();
            used = used.plus(reading.used());
        }
        return gpus.isEmpty()
                ? new Timeline.Point(age, memory, cpu, null, null, kinds)
                : new Timeline.Point(age, memory, cpu, utilization / gpus.size(), used, kinds);
    }

    private static <T> @Nullable T latest(@Nullable T now, @Nullable T last) {
        return now == null ? last : now;
    }
}

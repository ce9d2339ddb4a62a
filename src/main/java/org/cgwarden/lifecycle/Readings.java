package org.cgwarden.lifecycle;

import java.util.Objects;
import org.cgwarden.model.Controller;
import org.cgwarden.model.CounterSample;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.OnOom;
import org.cgwarden.model.OomEvidence;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Usage;
import org.cgwarden.model.Verdict;
import org.cgwarden.model.Warning;
import org.jspecify.annotations.Nullable;

/** Takes a snapshot's figures into a job, as far as they can be believed. A figure that is gone keeps its last value. */
final class Readings {
    private Readings() {}

    /** Returns why the kernel has killed one of the job's processes since the last look, if it has. */
    static @Nullable Verdict takeIn(Draft job, Event event) {
        if (!job.isRunning() && job.state != Job.State.DRAINING) {
            return null;
        }
        Snapshot seen = job.seen;
        OomEvidence oom = seen.oom();
        if (seen.inForce() != null && job.isRunning()) {
            Changes.takeLimitsInForce(job, seen.inForce(), event);
        }
        if (seen.parts().contains(Snapshot.Part.CPU)) {
            takeCpu(job, event instanceof Event.Join);
        }
        takeUsage(job, oom != null && job.isRunning() && job.oom.isNews(oom));
        if (oom == null || !job.isRunning()) {
            return null;
        }
        // What the scheduler's cgroups counted before the job was watched there is not news.
        Verdict kill =
                event instanceof Event.Watched ? null : job.oom.causeOfNewKill(oom, seen.listeningSince(), job.now);
        job.oom = job.oom.after(oom, kill, seen);
        job.agenda = job.agenda.at(Deadline.OOM_KILL, job.oom.nextLook(oom, seen.listeningSince()));
        if (job.oom.knownKills() != job.before.oom().knownKills()) {
            job.save();
        }
        if (kill != null && job.before.onOom() == OnOom.PROCESS) {
            job.log(
                    ": the kernel killed a process ({}); the job goes on",
                    kill.reason().word());
        }
        return kill;
    }

    private static void takeCpu(Draft job, boolean joining) {
        Snapshot seen = job.seen;
        Span own = seen.cpu();
        if (own == null && (seen.failure() != null || seen.isRemoved())) {
            return;
        }
        Span reading = own == null
                ? null
                : job.cpuBefore.plus(own).plus(Objects.requireNonNullElse(seen.foreignCpu(), Span.ZERO));
        if (own != null
                && reading != null
                && job.meter.used().exceeds(reading)
                && job.foreign.has(Controller.CPUACCT)) {
            // Between two steps the scheduler may remove its cgroups, and make new ones that count from zero.
            if (seen.foreignCpu() == null) {
                reading = job.meter.used();
            } else if (joining) {
                job.cpuBefore = job.meter.used().minus(own);
                reading = job.meter.used().plus(seen.foreignCpu());
            }
        }
        CpuMeter last = job.meter;
        job.meter = last.offer(reading, seen.began(), job.now, job.reach().size());
        if (job.meter.doubted() && !last.doubted()) {
            job.logWarning(
                    ": rejected a CPU reading ({}); the last good one was {}, {} ago",
                    reading == null
                            ? "not a number"
                            : "an impossible " + Decimals.rounded(reading.toSeconds(), 3) + " s",
                    last.used(),
                    job.now.minus(last.readAt()));
            job.warn(Warning.BAD_CPU_READING);
        }
    }

    private static void takeUsage(Draft job, boolean atKill) {
        if (job.seen.parts().isEmpty()) {
            return;
        }
        CounterSample sample = Objects.requireNonNullElse(job.seen.sample(), CounterSample.UNKNOWN);
        Usage.Tasks tasks = job.usage.tasks();
        job.usage = new Usage(
                cpu(job, sample.userShare()),
                memory(job, sample, atKill),
                new Usage.Tasks(latest(sample.refusedForks(), tasks.refusedForks()), tasks.busyThreads()),
                job.usage.insight(),
                job.usage.gpus());
    }

    private static Usage.Cpu cpu(Draft job, @Nullable Double userShare) {
        Usage.Cpu last = job.usage.cpu();
        if (last.total() == null && (job.seen.cpu() == null || job.meter.doubted())) {
            return last;
        }
        Span total = job.meter.used();
        if (userShare == null && (total.equals(last.total()) || last.user() == null || last.total() == null)) {
            return total.equals(last.total()) ? last : new Usage.Cpu(total, null, null);
        }
        double share = userShare != null
                ? userShare
                : Objects.requireNonNull(last.user()).toSeconds()
                        / Math.max(1e-9, Objects.requireNonNull(last.total()).toSeconds());
        Span user = new Span((long) (total.nanos() * share));
        return new Usage.Cpu(total, user, total.minus(user));
    }

    private static Usage.Memory memory(Draft job, CounterSample sample, boolean atKill) {
        Usage.Memory last = job.usage.memory();
        MemorySample now = sample.memory();
        // Of an empty job, only the shared memory that it has left is still its own.
        boolean counts =
                now != null && job.isRunning() && (job.seen.isEmpty() ? now.shared() : now.resident()).bytes() > 0;
        boolean fullest = counts
                && now != null
                && (last.fullest() == null
                        || now.resident().exceeds(last.fullest().resident()));
        Size peak = sample.peak();
        return new Usage.Memory(
                peak == null || (last.peak() != null && last.peak().exceeds(peak)) ? last.peak() : peak,
                fullest ? now : last.fullest(),
                latest(now, last.latest()),
                atKill ? latest(now, last.atKill()) : last.atKill(),
                last.samples() + (counts ? 1 : 0),
                latest(job.seen.oom() == null ? null : job.seen.oom().kills(), last.oomKills()));
    }

    /** Threads count as busy if they wanted a CPU in two samples in a row. */
    static void takeThreads(Draft job, int busy) {
        int sustained = Math.min(busy, job.pace.busyThreads());
        Usage.Tasks tasks = job.usage.tasks();
        job.pace = job.pace.counted(busy);
        if (sustained > Objects.requireNonNullElse(tasks.busyThreads(), 0)) {
            job.usage = new Usage(
                    job.usage.cpu(),
                    job.usage.memory(),
                    new Usage.Tasks(tasks.refusedForks(), sustained),
                    job.usage.insight(),
                    job.usage.gpus());
        }
    }

    private static <T> @Nullable T latest(@Nullable T now, @Nullable T last) {
        return now == null ? last : now;
    }
}

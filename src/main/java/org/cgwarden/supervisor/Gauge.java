package org.cgwarden.supervisor;

import java.util.Optional;
import org.cgwarden.model.Controller;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Usage;
import org.cgwarden.usage.CpuMeter;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads a job's counters, and keeps what can be believed. */
final class Gauge {
    private static final Logger LOG = LoggerFactory.getLogger(Gauge.class);
    private static final String IMPOSSIBLE = "its CPU counter gave an impossible reading, which was ignored";

    private final Job job;
    private CpuMeter meter;
    private Span cpuBefore = Span.ZERO;
    private boolean cpuKnown;
    private boolean rejecting;
    private @Nullable Double userShare;
    private Usage.Memory memory = Usage.Memory.UNKNOWN;
    private @Nullable Long refusedForks;
    private @Nullable Integer busyThreads;
    private int busyLastTime;
    private Span sampledAt = Span.ZERO;

    Gauge(Job job) {
        this.job = job;
        meter = new CpuMeter(Span.ZERO, job.startedAt, 1);
    }

    void restore(Usage usage, Span before) {
        Span total = usage.cpu().total();
        Span user = usage.cpu().user();
        cpuKnown = total != null;
        meter = new CpuMeter(total == null ? Span.ZERO : total, job.startedAt, 1);
        userShare = total == null || user == null || total.nanos() == 0
                ? null
                : Double.valueOf(user.toSeconds() / total.toSeconds());
        cpuBefore = before;
        memory = usage.memory();
        refusedForks = usage.tasks().refusedForks();
        busyThreads = usage.tasks().busyThreads();
    }

    void setCpus(int count) {
        meter.setCpus(count);
    }

    Span cpuUsed() {
        return meter.used();
    }

    Span cpuBefore() {
        return cpuBefore;
    }

    /** The job's time is now counted in another cgroup, which starts from zero. */
    void counterReplaced() {
        cpuBefore = meter.used();
    }

    /** Returns whether the reading was accepted. */
    boolean readCpu() {
        Span before = Monotonic.now();
        Optional<Span> reading = job.cgroup.cpuTime().map(cpuBefore::plus);
        if (reading.isPresent() && meter.offer(reading.get(), before, Monotonic.now())) {
            cpuKnown = true;
            rejecting = false;
            return true;
        }
        // A scheduler removes its own cgroups when it likes.
        boolean expected = reading.isEmpty() && (job.cgroup.isForeign(Controller.CPUACCT) || !job.cgroup.exists());
        if (!rejecting && !expected) {
            rejecting = true;
            job.warn(IMPOSSIBLE);
            LOG.warn(
                    "{}: rejected a CPU reading ({}); the last good one was {}, {} ago",
                    job,
                    reading.map(time -> "an impossible " + Decimals.rounded(time.toSeconds(), 3) + " s")
                            .orElse("not a number"),
                    meter.used(),
                    Monotonic.since(meter.readAt()));
        }
        return false;
    }

    /** Reads everything. A counter that is gone keeps its last value. */
    void sample() {
        sampledAt = Monotonic.now();
        readCpu();
        userShare = job.cgroup.userShare().orElse(userShare);
        refusedForks = job.cgroup.refusedForks().orElse(refusedForks);
        sampleMemory(false);
    }

    void sampleIfOlderThan(Span age) {
        if (Monotonic.since(sampledAt).exceeds(age)) {
            sample();
        }
    }

    Optional<MemorySample> sampleMemory(boolean atKill) {
        Optional<MemorySample> sample = job.cgroup.memory();
        Size peak = job.cgroup
                .memoryPeak()
                .filter(now -> memory.peak() == null || now.exceeds(memory.peak()))
                .orElse(memory.peak());
        MemorySample fullest = memory.fullest();
        Optional<MemorySample> alive = sample.filter(now -> now.resident().bytes() > 0 && job.stage != Job.Stage.ENDED);
        memory = new Usage.Memory(
                peak,
                alive.filter(now -> fullest == null || now.resident().exceeds(fullest.resident()))
                        .orElse(fullest),
                sample.orElse(memory.latest()),
                atKill ? sample.orElse(null) : memory.atKill(),
                memory.samples() + (alive.isPresent() ? 1 : 0),
                memory.oomKills());
        return sample;
    }

    void setOomKills(@Nullable Long kills) {
        if (kills != null) {
            memory = new Usage.Memory(
                    memory.peak(), memory.fullest(), memory.latest(), memory.atKill(), memory.samples(), kills);
        }
    }

    void countBusyThreads(int count) {
        int sustained = Math.min(count, busyLastTime);
        busyLastTime = count;
        if (sustained > (busyThreads == null ? 0 : busyThreads)) {
            busyThreads = sustained;
        }
    }

    Usage usage() {
        Span total = cpuKnown ? meter.used() : null;
        Span user = total == null || userShare == null ? null : new Span((long) (total.nanos() * userShare));
        Span system = total == null || user == null ? null : total.minus(user);
        return new Usage(new Usage.Cpu(total, user, system), memory, new Usage.Tasks(refusedForks, busyThreads));
    }
}

package org.cgwarden.observe;

import com.google.common.collect.Comparators;
import com.google.common.collect.Iterables;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.Gpus;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.Leftovers;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.OomTestimony;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;
import org.jspecify.annotations.Nullable;

/** Works out a job's next {@link Observation} during one step. The lifecycle tells it what has happened. */
public final class Observer {
    private static final Span TIME_TO_EXEC = Span.millis(20);
    private static final Span CENSUS_LEAD = Span.millis(40);
    private static final Span SHORTEST_LATELY = Span.seconds(5);
    private static final Span RAREST_GPU_SAMPLE = Span.seconds(10);
    private static final Span SAVE_EVERY = Span.seconds(120);
    private static final Span EACH_TAKEN_OVER = Span.millis(5);

    /** A join that an earlier agent had begun is sent again, or given up, within this time. */
    private static final Span JOINS_SETTLE = Span.seconds(25);

    /** The job, as far as the observer may know it and ask things of it. */
    public interface Subject {
        boolean isRunning();

        /** Its wall time so far. */
        Span age();

        /** Its age without its suspensions. */
        Span activeTime();

        /** Null until its CPU counter has been read. */
        @Nullable
        Span countedCpu();

        /** Null unless this step has read the count. */
        @Nullable
        Long oomKills();

        /** Whether its CPU time includes that of cgroups which are gone. */
        boolean hasEarlierCgroups();

        Size memoryLimit();

        /** False while a process is on its way in, and once one is known to have left. */
        boolean maySeekEscapes();

        void inspect(Inspection wanted);

        /** Asks for the job's figures to be saved, though nothing else has changed. */
        void saveFigures();
    }

    private final Subject job;
    private final Snapshot seen;
    private final Span now;
    private final Map<Observation.Look, Span> plan = new EnumMap<>(Observation.Look.class);
    private Usage usage;
    private SamplingSchedule sampling;
    private Sightings sightings;
    private JoinedProcesses joined;
    private int busyThreads;
    private List<WaitCounters.Period> waits;

    public Observer(Observation before, Subject job, Snapshot seen) {
        this.job = job;
        this.seen = seen;
        now = seen.now();
        plan.putAll(before.plan());
        usage = before.usage();
        sampling = before.sampling();
        sightings = before.sightings();
        joined = before.joined();
        busyThreads = before.busyThreads();
        waits = before.waits();
    }

    public Observation result() {
        return new Observation(
                usage,
                job.isRunning() ? Collections.unmodifiableMap(plan) : Map.of(),
                sampling,
                sightings,
                joined,
                busyThreads,
                waits);
    }

    /** Sets to null what the agent may have seen only in part: the totals, or a count of zero OOM kills. */
    public static Usage asFarAsKnown(Usage usage, boolean totals, boolean kills) {
        return totals && kills ? usage : Figures.asFarAsKnown(usage, totals);
    }

    /** The job has begun to run, or a process has joined it. */
    public void begin() {
        sampleSoon(Span.ZERO);
    }

    /** Jobs that an agent has taken over are sampled in turn, or their samples would keep its alarms waiting. */
    public void takeOver(JobKey key, Stream<ProcessIdentity> commands) {
        joined = new JoinedProcesses(List.of(), now, now.plus(JOINS_SETTLE), 0).with(commands);
        sampleSoon(EACH_TAKEN_OVER.times(
                Math.floorMod(key.hex().hashCode(), Math.max(1, seen.node().jobs()))));
    }

    private void sampleSoon(Span turn) {
        sampling = sampling.restarted();
        plan.merge(Observation.Look.SAMPLE, now.plus(sampling.interval()).plus(turn), Comparators::min);
        if (!usage.gpus().held().isEmpty()) {
            plan.putIfAbsent(Observation.Look.GPUS, now.plus(sampling.interval().dividedBy(2)));
        }
    }

    /** The kernel has told of a shortage of memory since the look at {@code quietAt}. Call it before {@link #read}. */
    public void ranShort(Span quietAt, long killsBefore) {
        sightings = sightings.ranShort(quietAt, killsBefore, now);
        job.inspect(Inspection.CENSUS);
    }

    /** Takes in the snapshot of a job that may have processes. */
    public void read(boolean ranShort) {
        if (seen.parts().isEmpty()) {
            return;
        }
        usage = Figures.take(usage, job, seen, ranShort);
        if (seen.sample() != null) {
            takeWaits(seen.sample());
        }
        if (seen.memory() != null && job.isRunning()) {
            plot(seen.memory());
        }
        Span nearLimitAt = seen.oom() == null ? null : seen.oom().nearLimitAt();
        if (job.isRunning() && nearLimitAt != null && nearLimitAt.exceeds(seen.began())) {
            job.inspect(Inspection.CENSUS);
        }
        sightings = sightings.told(seen.testimony(), oomKills());
        nameHolders();
    }

    private void takeWaits(CounterSample sample) {
        WaitCounters.Period whole = new WaitCounters.Period(
                job.activeTime(), sample.waitCounters().atLeast(usage.insight().waitCounters()));
        WaitCounters.Period last = Iterables.getLast(waits, null);
        if (!SHORTEST_LATELY.exceeds(whole.length().minus(last == null ? Span.ZERO : last.length()))) {
            waits = last == null ? List.of(whole) : List.of(last, whole);
        }
        WaitCounters.Period lately = waits.size() < 2 || !job.isRunning()
                ? null
                : new WaitCounters.Period(
                        whole.length().minus(waits.get(0).length()),
                        whole.waitCounters().since(waits.get(0).waitCounters()));
        usage = usage.with(usage.insight().with(whole.waitCounters(), lately, sample.swapPeak()));
    }

    private void plot(MemorySample memory) {
        usage = Figures.plotted(usage, job.age(), memory, cpu());
    }

    private void nameHolders() {
        if (sightings.isShort(now)
                || (!job.isRunning()
                        && sightings.shortage() != null
                        && !seen.testimony().equals(OomTestimony.NONE))) {
            name(Culprits.ofMemory(sightings, job.memoryLimit()));
        }
    }

    /** One of the looks that were planned has come. */
    public void take(Observation.Look look) {
        plan.remove(look);
        switch (look) {
            case SAMPLE -> sample();
            case CENSUS -> job.inspect(Inspection.CENSUS);
            case FULL_SAMPLE -> {
                if (sampling.passes(job.age(), SAVE_EVERY)) {
                    job.saveFigures();
                }
            }
            case GPUS -> {
                job.inspect(Inspection.READ_GPUS);
                plan.put(look, now.plus(gpuInterval()));
            }
        }
    }

    private void sample() {
        boolean hasRun = cpu().exceeds(sampling.cpu());
        if (hasRun) {
            plan.put(Observation.Look.FULL_SAMPLE, now);
            job.inspect(Inspection.SURVEY);
        } else if (usage.memory().latest() != null && seen.cpu() != null) {
            // A job that has not run has not changed.
            plot(usage.memory().latest());
        }
        // A process that leaves within a tick of joining has no time counted, so the first sample searches anyway.
        joined = joined.sampled(hasRun || sampling.interval().equals(SamplingSchedule.FIRST.interval()));
        if (joined.deepSearches() > 0
                || (!joined.processes().isEmpty() && sampling.passes(job.age(), SamplingSchedule.YOUNG))) {
            seekEscapes();
        }
        sampling = sampling.after(cpu(), job.age(), seen.node().jobs());
        plan.put(Observation.Look.SAMPLE, now.plus(sampling.interval()));
    }

    private Span gpuInterval() {
        return Comparators.min(SamplingSchedule.usualInterval(job.age()), RAREST_GPU_SAMPLE);
    }

    /** Returns whether the finding shows that a process has left the job. */
    public boolean take(Inspection.Finding finding) {
        if (finding instanceof Inspection.Processes found) {
            sightings = sightings.counted(found.census().largest(), !job.isRunning() || sightings.isShort(now));
            Footprint footprint = found.census().footprint();
            Insight insight = usage.insight().with(found.census().programs());
            usage = usage.with(footprint == null ? insight : insight.with(footprint));
            if (found.busyThreads() != null) {
                // Threads count as busy if they wanted a CPU in two samples in a row.
                usage = Figures.withBusyThreads(
                        usage, found.busyThreads(), Math.min(found.busyThreads().count(), busyThreads));
                busyThreads = found.busyThreads().count();
            }
            nameHolders();
        } else if (finding instanceof Inspection.GpuReadings found && job.isRunning()) {
            double weight = Math.min(
                    1, gpuInterval().toSeconds() / Math.max(1, job.age().toSeconds()));
            usage = usage.with(usage.gpus()
                    .changed(gpu -> gpu.after(found.byDevice().get(gpu.device()), weight)));
        }
        // A process that was attached during the search has brought older children, which were never inside.
        return finding instanceof Inspection.Escapes escapes
                && escapes.found()
                && !joined.attachedAt().exceeds(escapes.askedAt());
    }

    /** The job's script has ended, and these processes are about to be ended with it. */
    public void scriptEnded(Leftovers left) {
        Usage.Tasks last = usage.tasks();
        usage = usage.with(new Usage.Tasks(
                last.refusedForks(), last.busyThreads(), last.busyCpus(), left.areWork(cpu()) ? left.count() : 0));
    }

    /** The job's scheduler has made new cgroups for it, whose counters begin again. */
    public void inNewCgroups() {
        usage = Figures.inNewCgroups(usage);
    }

    /** A process is about to be moved in. One that is {@code attached} has been running, and may have children. */
    public void joining(ProcessIdentity process, boolean attached) {
        joined = joined.with(Stream.concat(Stream.of(process), joined.processes().stream()));
        joined = attached ? joined.attached(Span.UNLIMITED) : joined;
    }

    /** The move is over. It is the {@code last} if no other is under way. */
    public void joined(boolean failed, boolean last) {
        joined = failed ? joined.with(Stream.empty()) : joined;
        joined = last && joined.attachedAt().isUnlimited() ? joined.attached(now) : joined;
        begin();
        if (!job.memoryLimit().isUnlimited()) {
            plan.putIfAbsent(Observation.Look.CENSUS, now.plus(TIME_TO_EXEC));
        }
    }

    public void exited(@Nullable ProcessIdentity process) {
        joined = joined.with(joined.processes().stream().filter(other -> !other.equals(process)));
    }

    /**
     * For a job that has been emptied: any of its processes that still runs has escaped. Only the first call searches.
     */
    public void emptied() {
        if (!joined.processes().isEmpty()) {
            seekEscapes();
            joined = new JoinedProcesses(joined.processes(), joined.attachedAt(), Span.UNLIMITED, 0);
        }
    }

    private void seekEscapes() {
        if (job.maySeekEscapes() && now.exceeds(joined.notBefore())) {
            job.inspect(Inspection.FIND_ESCAPES);
        }
    }

    /**
     * Takes a census just before a CPU limit strikes. Returns the CPU time at which to look next, the limit at most.
     */
    public Span approach(Span limit, int cpus) {
        Span lead = Comparators.min(limit.dividedBy(10), CENSUS_LEAD.times(cpus));
        if (!limit.equals(sightings.cpuLimit()) && cpu().plus(lead.times(2)).exceeds(limit)) {
            sightings = sightings.nearCpuLimit(limit, now);
            job.inspect(Inspection.CENSUS);
        }
        return limit.equals(sightings.cpuLimit()) ? limit : limit.minus(lead);
    }

    /** The scheduler's cgroups hold the job's devices, so cgwarden does not confine its GPUs. */
    public void leaveGpusToScheduler() {
        usage = usage.with(new Gpus(usage.gpus().held(), false));
    }

    /**
     * Completes the figures of a job that is empty. The timeline ends at the memory limit if that limit ended the job,
     * and otherwise at the memory that the job has left behind.
     */
    public void conclude(Verdict verdict, Span wall) {
        Reason reason = verdict.reason();
        if (reason == Reason.CPU_TIME_LIMIT) {
            name(Culprits.ofCpuTime(sightings, cpu()));
        } else if (reason != Reason.MEMORY_LIMIT && oomKills() == 0) {
            name(List.of());
        }
        Insight insight = usage.insight();
        if (reason == Reason.MEMORY_LIMIT
                && verdict.certain()
                && !job.memoryLimit().isUnlimited()) {
            insight = insight.with(new Timeline.Point(wall, job.memoryLimit(), cpu()));
        } else if (seen.memory() != null) {
            insight = insight.with(new Timeline.Point(wall, seen.memory().resident(), cpu()));
        }
        usage = usage.with(insight.with(insight.waitCounters(), null, null))
                .with(usage.gpus().changed(gpu -> gpu.after(null, 0)));
    }

    private void name(List<ProcessUse> processes) {
        usage = usage.with(usage.insight().with(processes));
    }

    private Span cpu() {
        return Objects.requireNonNullElse(job.countedCpu(), Span.ZERO);
    }

    private long oomKills() {
        return Objects.requireNonNullElse(usage.memory().oomKills(), 0L);
    }
}

package org.cgwarden.supervisor;

import com.google.common.collect.Comparators;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.cgwarden.cgroup.CgroupCounters;
import org.cgwarden.cgroup.CgroupName;
import org.cgwarden.cgroup.JobCgroup;
import org.cgwarden.cgroup.OomWatch;
import org.cgwarden.cgroup.StepWatch;
import org.cgwarden.lifecycle.Job;
import org.cgwarden.lifecycle.Suspension;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.limit.KernelLimits;
import org.cgwarden.model.usage.CounterSample;
import org.cgwarden.model.usage.OomEvidence;
import org.cgwarden.model.usage.OomTestimony;
import org.cgwarden.observe.Sightings;
import org.cgwarden.observe.Snapshot;
import org.cgwarden.observe.Snapshot.Part;
import org.jspecify.annotations.Nullable;

/** Takes one job's snapshots. It judges nothing: what it cannot read stays unknown. */
final class JobReader {
    private final Platform platform;
    private final Kernel kernel;
    private final Runnable onOom;
    private JobCgroup cgroup;

    /** Opens the watch on the job's steps. Null once that has succeeded. */
    private @Nullable Supplier<@Nullable StepWatch> openSteps;

    private volatile @Nullable StepWatch steps;
    private volatile @Nullable OomWatch watch;
    private volatile Span listeningSince = Span.ZERO;

    JobReader(Platform platform, Kernel kernel, Job job, Runnable onOom, Supplier<@Nullable StepWatch> openSteps) {
        this.openSteps = openSteps;
        this.platform = platform;
        this.kernel = kernel;
        cgroup = kernel.cgroupOf(CgroupName.of(job.facts()), job.home().schedulers());
        this.onOom = onOom;
    }

    JobCgroup cgroup() {
        return cgroup;
    }

    @Nullable
    OomWatch watch() {
        return watch;
    }

    @Nullable
    StepWatch steps() {
        return steps;
    }

    /** For a job that is gone. */
    void close() {
        Optional.ofNullable(steps).ifPresent(StepWatch::close);
    }

    /** For cgroups that no process has joined yet. May be called on a worker. */
    void listenFromTheStart() {
        watch = kernel.isShortOfDescriptors() ? null : kernel.watchOom(cgroup, onOom);
    }

    /** The job's scheduler has made new cgroups for it. The next look at its memory listens to those. */
    void follow(Job job) {
        stopListening();
        cgroup = kernel.cgroupOf(CgroupName.of(job.facts()), job.home().schedulers());
    }

    void stopListening() {
        OomWatch old = watch;
        watch = null;
        if (old != null) {
            old.close();
        }
    }

    Snapshot look(Job job, Set<Part> parts, Snapshot.Node node) {
        // The cgroups of a job that is being prepared may not be whole yet.
        boolean readable = job.isLive() && (job.state() != Job.State.PREPARING || watch != null);
        return new Look(job, readable ? parts : Set.of(), node).take();
    }

    private final class Look {
        private final Job job;
        private final Set<Part> parts = EnumSet.noneOf(Part.class);
        private final Map<ProcessIdentity, Boolean> running = new HashMap<>();
        private Snapshot.Node node;
        private @Nullable Boolean populated;
        private @Nullable Boolean stopped;
        private @Nullable Boolean frozen;
        private @Nullable Boolean unkillable;
        private @Nullable Span cpu;
        private Snapshot.@Nullable SchedulersCgroups schedulers;
        private @Nullable OomEvidence oom;
        private OomTestimony testimony = OomTestimony.NONE;
        private @Nullable CounterSample sample;
        private @Nullable KernelLimits inForce;
        private @Nullable Boolean exists;

        Look(Job job, Set<Part> wanted, Snapshot.Node node) {
            this.job = job;
            this.node = node;
            parts.addAll(wanted);
        }

        Snapshot take() {
            Span began = platform.now();
            String failure = null;
            Snapshot.Steps before = null;
            try {
                before = readSteps();
            } catch (RuntimeException failed) {
                failure = String.valueOf(failed.getMessage());
                // Without news of the steps, a CPU reading could seem to show that no step has run.
                parts.remove(Part.CPU);
            }
            for (Part part : Part.values()) {
                try {
                    if (parts.contains(part)) {
                        read(part, cgroup.counters());
                    }
                } catch (RuntimeException failed) {
                    failure = String.valueOf(failed.getMessage());
                    parts.add(Part.EXISTENCE);
                }
            }
            Snapshot.Steps heard = before == null || parts.isEmpty()
                    ? before
                    : Objects.requireNonNull(steps).read(before.holdsFirst()).since(before);
            return new Snapshot(
                    parts,
                    began,
                    platform.now(),
                    platform.date(),
                    node,
                    running,
                    populated,
                    stopped,
                    frozen,
                    unkillable,
                    cpu,
                    schedulers,
                    heard,
                    oom,
                    listeningSince,
                    testimony,
                    sample,
                    inForce,
                    exists,
                    failure);
        }

        private Snapshot.@Nullable Steps readSteps() {
            if (openSteps != null) {
                steps = openSteps.get();
                openSteps = null;
            }
            StepWatch open = steps;
            return open == null ? null : open.read(!job.steps().isListening());
        }

        private boolean mayBeFrozen() {
            return job.suspension().kind() == Suspension.Kind.FROZEN || job.hasLostItsState();
        }

        /** Reads one part. If that finds something new, it may add later parts that explain it. */
        private void read(Part part, CgroupCounters counters) {
            switch (part) {
                case COMMANDS ->
                    job.commands().values().stream()
                            .flatMap(command ->
                                    Stream.concat(Stream.of(command.launcher()), Stream.ofNullable(command.child())))
                            .forEach(process -> running.put(process, kernel.isRunning(process)));
                case MEMBERS ->
                    populated = holdsACommand() || !cgroup.processes().isEmpty();
                case STOPPED -> {
                    stopped = (job.facts().origin() == null || !job.isRunning()) ? null : cgroup.seemsStopped();
                    frozen = mayBeFrozen() ? cgroup.isFrozen() : null;
                    unkillable =
                            job.home().isInSchedulers() && !Objects.equals(stopped, false) && cgroup.isUnkillable();
                }
                case CPU -> {
                    schedulers = counters.schedulersCgroups();
                    cpu = counters.cpuTime().orElse(null);
                    parts.addAll(cpu == null ? Set.of(Part.EXISTENCE) : Set.of());
                }
                case OOM -> {
                    OomEvidence evidence = readOom();
                    oom = evidence != null && job.oom().isNews(evidence) ? checked(evidence, counters) : evidence;
                    readTestimony();
                    parts.addAll(oom != null && job.oom().isNews(oom) ? Set.of(Part.USAGE, Part.LIMITS) : Set.of());
                }
                case USAGE -> {
                    CounterSample counted = counters.sample();
                    // Zero bytes in its own cgroups say nothing of a job that may be living in its scheduler's.
                    boolean elsewhere = job.hasLostItsState() || job.home().isBetweenCgroups();
                    sample = elsewhere && Size.ZERO.equals(counted.peak()) ? null : counted;
                }
                case LIMITS -> {
                    KernelLimits limits = counters.inForce();
                    if (job.cpus() != null && !job.cpus().equals(limits.cpus())) {
                        // The kernel takes a CPU away before it says so.
                        node = new Snapshot.Node(
                                kernel.onlineCpus(),
                                node.usable(),
                                node.abandonAfter(),
                                node.jobs(),
                                node.confinesCpus(),
                                node.idle());
                    }
                    // A limit that is missing says nothing if the scheduler has removed the cgroup.
                    boolean gone = limits.memory() == null
                            && job.home().isInSchedulers()
                            && counters.schedulersCgroups().generation() == 0;
                    inForce = gone || job.home().isBetweenCgroups() ? null : limits;
                }
                case EXISTENCE -> exists = cgroup.exists();
            }
        }

        /**
         * Drops news that is not the job's. A kill soon after a pool's shortage may be the host's, so the log is asked
         * too.
         */
        private @Nullable OomEvidence checked(OomEvidence news, CgroupCounters counters) {
            if (!isTheJobs(news, counters)) {
                return null;
            }
            return news.poolAt() == null ? news : news.withHostAt(kernel.hostRanOutAt());
        }

        /**
         * Whether the evidence belongs to this job. New cgroups at the same path may be another attempt's. Cgroups that
         * are gone cannot show whose memory ran out, unless the job's own limit was heard of.
         */
        private boolean isTheJobs(OomEvidence evidence, CgroupCounters counters) {
            if (!job.home().schedulerHolds(Controller.MEMORY)) {
                return true;
            }
            long generation = counters.schedulersCgroups().generation();
            return generation == 0
                    ? evidence.ownLimitAt() != null
                    : job.home().generation() <= 0 || job.home().generation() == generation;
        }

        /**
         * Whether a command runs in the job, which saves listing the job's processes. At the wall limit they are listed
         * anyway, since the command may have left the cgroups.
         */
        private boolean holdsACommand() {
            return JobRecord.isWhollyCounted(job.warnings())
                    && job.limits().wallTime().value().exceeds(platform.now().minus(job.startedAt()))
                    && job.commands().values().stream()
                            .anyMatch(command -> running.getOrDefault(command.child(), false));
        }

        /**
         * Reads the kernel's log. That would slow a kill, so a job that is about to be killed has the log read once it
         * is empty.
         */
        private void readTestimony() {
            Sightings sightings = job.observation().sightings();
            Sightings.Shortage shortage =
                    sightings.isShort(platform.now()) || !job.isRunning() ? sightings.shortage() : null;
            if (shortage != null || (oom != null && job.oom().isNews(oom) && job.onOom() == OnOom.PROCESS)) {
                testimony = kernel.testimony(
                        CgroupName.of(job.facts()),
                        job.home().schedulers(),
                        shortage == null ? job.oom().lookedAt() : shortage.quietAt());
            }
        }

        /**
         * Null if the cgroup is gone. An agent that is short of descriptors reads the counters, and does not listen.
         */
        private @Nullable OomEvidence readOom() {
            OomWatch listening = watch;
            if (listening != null) {
                OomEvidence evidence = listening.read();
                listeningSince = Comparators.max(listeningSince, listening.deafUntil());
                return evidence;
            }
            if (!cgroup.exists()) {
                parts.add(Part.EXISTENCE);
                return null;
            }
            listening = kernel.watchOom(cgroup, onOom);
            watch = listening;
            listeningSince = platform.now();
            OomEvidence evidence = listening.read();
            if (kernel.isShortOfDescriptors()) {
                stopListening();
            }
            return evidence;
        }
    }
}

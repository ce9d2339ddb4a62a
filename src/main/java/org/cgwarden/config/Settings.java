package org.cgwarden.config;

import com.typesafe.config.ConfigFactory;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.cgwarden.allocation.SlotKind;
import org.cgwarden.allocation.WhenFull;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.limit.IdleThresholds;
import org.cgwarden.policy.ConfigLocation;
import org.cgwarden.policy.Policy;
import org.jspecify.annotations.Nullable;

/** The whole configuration, checked. cgwarden.conf(5) explains each value. */
public record Settings(
        Agent agent,
        Cores cores,
        Gpus gpus,
        Memory memory,
        IdleThresholds idle,
        Access access,
        Environment environment,
        History history,
        Metrics metrics,
        Hooks hooks,
        Schedulers schedulers,
        Policy policy) {

    private static final Map<String, Function<Settings, @Nullable Object>> READ_AT_START = Map.of(
            "agent.state-dir", all -> all.agent.stateDir(),
            "agent.log-dir", all -> all.agent.logDir(),
            "agent.log-max-size", all -> all.agent.logMaxSize(),
            "agent.cgroup-parent", all -> all.agent.cgroupParent(),
            "agent.node-name", all -> all.agent.nodeName(),
            "agent.role", all -> all.agent.role(),
            "history.max-size", all -> all.history.maxSize(),
            "history.archive-dir", all -> all.history.archiveDir(),
            "history.database", all -> all.history.database(),
            "metrics.listen", all -> all.metrics.listen());

    /** What an empty file gives. */
    public static Settings builtIn() {
        return SettingsSchema.read(
                new Section("", ConfigFactory.empty().root(), new Problems(Path.of(""))), names -> {});
    }

    /** The keys that {@code next} changes, and that only a restart applies. */
    public List<String> restartKeysChangedIn(Settings next) {
        return READ_AT_START.entrySet().stream()
                .filter(key -> !Objects.equals(
                        key.getValue().apply(this), key.getValue().apply(next)))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }

    /**
     * The settings after a reload: {@code next}, but with the present values for the keys that only a restart applies.
     */
    public Settings reloadedAs(Settings next) {
        return new Settings(
                new Agent(
                        agent.stateDir(),
                        agent.logDir(),
                        agent.cgroupParent(),
                        next.agent().abandonAfter(),
                        agent.nodeName(),
                        agent.logMaxSize(),
                        agent.role()),
                next.cores(),
                next.gpus(),
                next.memory(),
                next.idle(),
                next.access(),
                next.environment(),
                new History(
                        history.maxSize(), history.archiveDir(), next.history().syslog(), history.database()),
                metrics,
                next.hooks(),
                next.schedulers(),
                next.policy());
    }

    public record Agent(
            Path stateDir,
            Path logDir,
            @Nullable String cgroupParent,
            Span abandonAfter,
            @Nullable String nodeName,
            Size logMaxSize,
            Role role) {
        /** An agent on a login node only answers queries. */
        public enum Role implements Keyword {
            COMPUTE,
            LOGIN
        }
    }

    public record Cores(Cores.Source source, CpuSet reserved, SlotKind slot, WhenFull whenFull) {
        /** Who chooses a job's CPUs. */
        public enum Source implements Keyword {
            ALLOCATE,
            SCHEDULER,
            NONE
        }
    }

    /** If {@code devices} is empty, the agent looks for the node's GPUs itself. */
    public record Gpus(Gpus.Source source, List<Path> devices) {
        /** Who chooses a job's GPUs. */
        public enum Source implements Keyword {
            NONE,
            ALLOCATE,
            SCHEDULER
        }

        /** Refuses {@code --gpus} unless cgwarden chooses them. */
        public void checkOption(@Nullable Integer asked) {
            if (asked != null && asked > 0 && source != Gpus.Source.ALLOCATE) {
                throw Refusal.ofRequest("--gpus needs gpus.source = allocate, and it is " + source.word() + ": "
                        + (source == Gpus.Source.NONE
                                ? "set that in the configuration"
                                : "ask the scheduler for GPUs"));
            }
        }
    }

    /**
     * The memory kept for the system is stated as {@code reserved} or as {@code reservedPercent}, and the other is
     * zero.
     *
     * @param place where the reservation is stated; null if nothing is reserved
     */
    public record Memory(
            Size reserved,
            double reservedPercent,
            boolean bindNodes,
            @Nullable ConfigLocation place) {
        static final String MEANING = "write what the system keeps, not what jobs get";

        public Size reservedOf(Size ofTheNode) {
            return reserved.plus(new Size((long) (ofTheNode.bytes() * reservedPercent / 100)));
        }

        /** Why a node with that much memory cannot use these settings. */
        public Optional<String> objection(Size ofTheNode) {
            return ofTheNode.exceeds(reserved)
                    ? Optional.empty()
                    : Optional.of(place + ": memory.reserved of " + reserved + " leaves nothing of this node's "
                            + ofTheNode + ": lower it");
        }

        /** A warning if these settings reserve most of a node with that much memory. */
        public Optional<String> doubt(Size ofTheNode) {
            return ofTheNode.exceeds(reserved) && reserved.times(2).exceeds(ofTheNode)
                    ? Optional.of(place + ": memory.reserved of " + reserved + " is most of this node's " + ofTheNode
                            + ": " + MEANING)
                    : Optional.empty();
        }
    }

    public record Access(Set<String> trusted, Set<String> loginGroups) {}

    public record Environment(List<String> threadVariables) {}

    public record History(
            Size maxSize,
            @Nullable Path archiveDir,
            boolean syslog,
            @Nullable Database database) {}

    /** The password itself is read only where it is used. */
    public record Database(
            String url, @Nullable String user, @Nullable Path passwordFile) {}

    /** Programs that get a job's record. */
    public record Hooks(
            @Nullable Path onKill,
            @Nullable Path onStuck,
            @Nullable Path onIdle,
            Span timeout) {}

    /** The Prometheus endpoint. {@code listen} is unresolved, since a name lookup may block. */
    public record Metrics(@Nullable InetSocketAddress listen) {}

    public record Schedulers(Span timeout, Slurm slurm, GridEngine gridEngine, Lsf lsf) {
        public record Slurm(@Nullable Path binDir, boolean adminComment) {}

        public record GridEngine(@Nullable Path binDir, boolean enforceWallTime) {}

        public record Lsf(
                @Nullable Path binDir,
                @Nullable Path envDir,
                boolean jobLimits,
                @Nullable MemoryLimitPer memoryLimitPer,
                @Nullable Count threadsPerProcess) {
            /** What {@code bsub -M} and {@code -v} are for, which differs between sites. */
            public enum MemoryLimitPer implements Keyword {
                SLOT,
                JOB
            }
        }
    }
}

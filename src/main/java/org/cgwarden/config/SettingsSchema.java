package org.cgwarden.config;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntConsumer;
import org.cgwarden.allocation.SlotKind;
import org.cgwarden.allocation.WhenFull;
import org.cgwarden.config.Settings.Schedulers;
import org.cgwarden.model.Count;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.UserMode;
import org.cgwarden.model.limit.IdleThresholds;
import org.cgwarden.policy.MinimumLimits;
import org.cgwarden.policy.Placed;
import org.jspecify.annotations.Nullable;

/** Every key outside the policy, with its parser and its default. */
final class SettingsSchema {
    private static final Size FILE_SIZE = Size.mebibytes(64);
    /**
     * The variables of MKL, OpenBLAS and the like are not set, since they would override an owner's OMP_NUM_THREADS.
     */
    private static final List<String> THREAD_VARIABLES = List.of("OMP_NUM_THREADS");

    private SettingsSchema() {}

    /** {@code expanded} is told how many names each range of nodes gives. */
    static Settings read(Section root, IntConsumer expanded) {
        root.ignore("vars");
        Settings.Agent agent = agent(root.section("agent"));
        return new Settings(
                agent,
                cores(root.section("cores")),
                gpus(root.section("gpus")),
                memory(root.section("memory")),
                idle(root.section("idle")),
                access(root.section("access")),
                new Settings.Environment(
                        root.section("environment").list("thread-variables", Values::variable, THREAD_VARIABLES)),
                history(root.section("history")),
                new Settings.Metrics(root.section("metrics").unlessEmpty("listen", Values::address)),
                hooks(root.section("hooks")),
                schedulers(root.section("schedulers")),
                PolicySchema.read(root, agent, expanded));
    }

    private static Settings.Agent agent(Section agent) {
        Optional<UserMode> user = UserMode.current();
        return new Settings.Agent(
                agent.value(
                        "state-dir",
                        Values::directory,
                        user.map(UserMode::stateDir).orElse(Path.of("/var/lib/cgwarden"))),
                agent.value(
                        "log-dir", Values::directory, user.map(UserMode::logDir).orElse(Path.of("/var/log/cgwarden"))),
                agent.unlessEmpty("cgroup-parent", Values::cgroup),
                agent.value("abandon-after", text -> MinimumLimits.time(Span.parse(text)), Span.seconds(3600)),
                agent.unlessEmpty("node-name", Values::nodeName),
                agent.value("log-max-size", Values::fileSize, FILE_SIZE),
                agent.value("role", Values.keyword(Settings.Agent.Role.class), Settings.Agent.Role.COMPUTE));
    }

    private static Settings.Cores cores(Section cores) {
        return new Settings.Cores(
                cores.value("source", Values.keyword(Settings.Cores.Source.class), Settings.Cores.Source.ALLOCATE),
                cores.list("reserved", CpuSet::parse, List.of()).stream().reduce(CpuSet.EMPTY, CpuSet::union),
                cores.value("slot", Values.keyword(SlotKind.class), SlotKind.THREAD),
                cores.value("when-full", Values.keyword(WhenFull.class), WhenFull.SHARE));
    }

    private static Settings.Gpus gpus(Section gpus) {
        return new Settings.Gpus(
                gpus.value("source", Values.keyword(Settings.Gpus.Source.class), Settings.Gpus.Source.NONE),
                gpus.list("devices", Values::directory, List.of()).stream()
                        .map(Path::normalize)
                        .distinct()
                        .toList());
    }

    private static IdleThresholds idle(Section idle) {
        IdleThresholds usual = IdleThresholds.BUILT_IN;
        return new IdleThresholds(
                idle.value("cpu", Values::share, usual.cpu()),
                idle.value("data-per-second", Values::finiteSize, usual.data()),
                idle.value("gpu", Values::share, usual.gpu()));
    }

    private static Settings.Access access(Section access) {
        return new Settings.Access(
                Set.copyOf(access.list("trusted", Values::name, List.of())),
                Set.copyOf(access.list("login-groups", Values::name, List.of())));
    }

    private static Settings.Memory memory(Section memory) {
        boolean bindNodes = memory.value("bind-nodes", Values::flag, false);
        Settings.Memory none = new Settings.Memory(Size.ZERO, 0, bindNodes, null);
        Placed<Settings.Memory> stated = memory.placed(
                "reserved",
                text -> text.strip().endsWith("%")
                        ? new Settings.Memory(Size.ZERO, Values.percent(text), bindNodes, null)
                        : new Settings.Memory(Values.reservedSize(text), 0, bindNodes, null));
        if (stated == null || stated.value().equals(none)) {
            return none;
        }
        double percent = stated.value().reservedPercent();
        if (percent > 50) {
            memory.warn(
                    "reserved",
                    "all jobs together get only " + Decimals.rounded(100 - percent, 6) + "% of the memory: "
                            + Settings.Memory.MEANING);
        }
        return new Settings.Memory(stated.value().reserved(), percent, bindNodes, stated.place());
    }

    private static Settings.History history(Section history) {
        return new Settings.History(
                history.value("max-size", Values::fileSize, FILE_SIZE),
                history.unlessEmpty("archive-dir", Values::directory),
                history.value("syslog", Values::flag, !UserMode.isOn()),
                database(history.section("database")));
    }

    private static Settings.@Nullable Database database(Section database) {
        String url = database.unlessEmpty("url", Values::databaseUrl);
        String user = database.unlessEmpty("user", Values::name);
        Path passwordFile = database.unlessEmpty("password-file", Values::directory);
        return url == null ? null : new Settings.Database(url, user, passwordFile);
    }

    private static Settings.Hooks hooks(Section hooks) {
        return new Settings.Hooks(
                hooks.unlessEmpty("on-kill", Values::directory),
                hooks.unlessEmpty("on-stuck", Values::directory),
                hooks.unlessEmpty("on-idle", Values::directory),
                hooks.value("timeout", Values::timeout, Span.seconds(30)));
    }

    private static Schedulers schedulers(Section schedulers) {
        Section slurm = schedulers.section("slurm");
        Section gridEngine = schedulers.section("gridengine");
        return new Schedulers(
                schedulers.value("timeout", Values::timeout, Span.seconds(5)),
                new Schedulers.Slurm(binDir(slurm), slurm.value("admin-comment", Values::flag, false)),
                new Schedulers.GridEngine(
                        binDir(gridEngine), gridEngine.value("enforce-wall-time", Values::flag, false)),
                lsf(schedulers.section("lsf")));
    }

    private static Schedulers.Lsf lsf(Section lsf) {
        return new Schedulers.Lsf(
                binDir(lsf),
                lsf.unlessEmpty("env-dir", Values::directory),
                lsf.value("job-limits", Values::flag, false),
                lsf.unlessEmpty("memory-limit-per", Values.keyword(Schedulers.Lsf.MemoryLimitPer.class)),
                lsf.unlessEmpty("threads-per-process", Count::parse));
    }

    private static @Nullable Path binDir(Section scheduler) {
        return scheduler.unlessEmpty("bin-dir", Values::directory);
    }
}

package org.cgwarden.scheduler.slurm;

import com.google.common.primitives.Doubles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.allocation.WhenFull;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Host;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.policy.LimitKey;
import org.cgwarden.policy.Policy;
import org.cgwarden.policy.Rule;
import org.cgwarden.policy.Stated;
import org.cgwarden.policy.Terms;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.HookScript;
import org.cgwarden.scheduler.SchedulerReview;
import org.cgwarden.scheduler.SchedulerReview.Findings;

/** Checks Slurm's settings, from this node's files alone. */
public record SlurmReview(Map<String, String> environment, Supplier<Optional<Slurmd>> running)
        implements SchedulerReview {
    private static final String UNREAD =
            "Slurm's settings were not checked, because slurm.conf or a file that it includes"
                    + " could not be read: run check as root, with SLURM_CONF set to its path";
    private static final List<HookScript> HOOKS = List.of(
            new HookScript("Prolog", "slurm/prolog", "start"),
            SlurmConf.TASK_PROLOG,
            SlurmConf.TASK_EPILOG,
            new HookScript("Epilog", "slurm/epilog", "end"));

    @Override
    public String name() {
        return "Slurm";
    }

    @Override
    public Optional<Findings> review(Settings settings) {
        String named = environment.get(SlurmClient.CONF);
        Optional<Slurmd> daemon = running.get();
        Optional<SlurmConf> conf =
                named == null && daemon.isPresent() ? SlurmConf.findFor(daemon.get()) : SlurmConf.find(named);
        if (conf.isEmpty()) {
            return SlurmConf.isInstalled(named) || daemon.isPresent()
                    ? Optional.of(new Findings(List.of(UNREAD), null))
                    : Optional.empty();
        }
        Findings found = review(conf.get(), settings, Host.hasSwap());
        return Optional.of(new Findings(
                Stream.concat(found.warnings().stream(), daemon.flatMap(slurmd -> commands(slurmd, settings)).stream())
                        .toList(),
                found.queues(),
                found.ifGated()));
    }

    private static Optional<String> commands(Slurmd daemon, Settings settings) {
        Path binDir = Optional.ofNullable(settings.schedulers().slurm().binDir())
                .or(daemon::binDir)
                .orElse(null);
        return Optional.of(Client.locate(binDir, "squeue"))
                .filter(squeue -> !Files.isExecutable(Path.of(squeue)))
                .map(squeue -> "the agent cannot reach Slurm, because there is no " + squeue
                        + ": set schedulers.slurm.bin-dir to the folder of Slurm's commands");
    }

    static Findings review(SlurmConf conf, Settings settings, boolean hasSwap) {
        Set<String> partitions = conf.values("PartitionName").stream()
                .filter(name -> !name.equalsIgnoreCase("DEFAULT"))
                .collect(Collectors.toSet());
        return new Findings(
                Stream.concat(
                                Stream.of(
                                                hooks(conf, settings),
                                                fights(conf, settings),
                                                cgroups(conf),
                                                swap(conf, hasSwap))
                                        .flatMap(List::stream)
                                        .map(warning -> conf.file() + ": " + warning),
                                ineffectiveLimits(settings.policy(), conf.held(), partitions))
                        .toList(),
                partitions,
                conf.runsPrologAtAllocation()
                        ? List.of()
                        : List.of(
                                conf.file()
                                        + ": the login gate refuses a job's owner until the job's first step on this node: add Alloc to PrologFlags"));
    }

    private static List<String> hooks(SlurmConf conf, Settings settings) {
        List<String> found = new ArrayList<>();
        int missing = 0;
        for (HookScript hook : HOOKS) {
            String key = hook.key();
            boolean ofTask = key.startsWith("Task");
            // Slurm runs every Prolog and Epilog line, but has only one of each task hook.
            HookScript.Reach reach = (ofTask ? List.of(conf.value(key, "")) : conf.values(key))
                    .stream()
                            .map(hook::reachFrom)
                            .max(Comparator.naturalOrder())
                            .orElse(HookScript.Reach.NONE);
            missing += reach == HookScript.Reach.NONE ? 1 : 0;
            if (hook.equals(SlurmConf.TASK_PROLOG) && (reach == HookScript.Reach.NONE || conf.showsTasks())) {
                found.addAll(new TaskPrologReview(conf, settings).warnings(reach != HookScript.Reach.NONE));
            } else if (reach == HookScript.Reach.NONE) {
                found.add(hook.notReached(""));
            }
            if (ofTask && reach == HookScript.Reach.AS_CHILD) {
                found.add(key + " calls cgwarden's hook without exec, so the task is not its parent: end the script"
                        + " with exec " + hook.usualPath());
            }
        }
        return missing < HOOKS.size() ? found : List.of(HookScript.noneIsCalled(Scheduler.SLURM));
    }

    private static List<String> fights(SlurmConf conf, Settings settings) {
        List<String> found = new ArrayList<>();
        if (conf.value("JobAcctGatherParams", "").matches("(?i)(.*,)?OverMemoryKill(,.*)?")) {
            found.add("OverMemoryKill kills by polling, and counts shared memory more than once: take it out of"
                    + " JobAcctGatherParams");
        }
        if (conf.mentions("PreemptMode", "gang")
                && !conf.held().contains(Controller.CPUSET)
                && settings.cores().whenFull() == WhenFull.REFUSE) {
            found.add(
                    "with gang scheduling a job starts before its victim stops, and could be refused: set cores.when-full = share");
        }
        if (number(conf, "VSizeFactor") > 0) {
            found.add("VSizeFactor limits address space, so a job is refused memory within its limit: remove it");
        }
        if (conf.mentions("TaskPlugin", "affinity")
                && !conf.held().contains(Controller.CPUSET)
                && settings.cores().source() == Settings.Cores.Source.ALLOCATE) {
            found.add("task/affinity binds tasks to Slurm's choice of CPUs, which cgwarden would undo: set"
                    + " cores.source = scheduler");
        }
        return found;
    }

    private static List<String> cgroups(SlurmConf conf) {
        List<String> found = new ArrayList<>();
        boolean limitsRam = conf.constrains("ConstrainRAMSpace");
        if (conf.unified() && limitsRam && number(conf, "AllowedRAMSpace") > 100) {
            found.add("AllowedRAMSpace above 100 throttles a job that passes its request, which may then stall short"
                    + " of any kill: set it to 100 in cgroup.conf");
        }
        boolean limitsSwap = conf.constrains("ConstrainSwapSpace");
        // ConstrainSwapSpace alone also caps RAM, at the sum of the two.
        if (conf.held().contains(Controller.MEMORY) && !limitsRam && !limitsSwap) {
            found.add(unconstrained("memory", "ConstrainRAMSpace"));
        }
        if (conf.held().contains(Controller.CPUSET) && !conf.constrains("ConstrainCores")) {
            found.add(unconstrained("CPUs", "ConstrainCores"));
        }
        return found;
    }

    private static List<String> swap(SlurmConf conf, boolean hasSwap) {
        boolean limitsRam = conf.constrains("ConstrainRAMSpace");
        boolean limitsSwap = conf.constrains("ConstrainSwapSpace");
        if (conf.unified() && limitsSwap && !limitsRam && number(conf, "AllowedSwapSpace") > 0) {
            return List.of(
                    "ConstrainSwapSpace alone, with AllowedSwapSpace above 0, throttles a job that passes its request,"
                            + " which may then stall short of any kill: set ConstrainRAMSpace=yes in cgroup.conf");
        }
        return hasSwap && limitsRam && !limitsSwap
                ? List.of(
                        "this node has swap and Slurm does not limit it, so a job can pass its memory limit by swapping:"
                                + " set ConstrainSwapSpace=yes in cgroup.conf")
                : List.of();
    }

    private static String unconstrained(String what, String key) {
        return "jobs stay in Slurm's cgroups, where nothing limits their " + what + ": set TaskPlugin=task/cgroup, and "
                + key + "=yes in cgroup.conf";
    }

    private static double number(SlurmConf conf, String key) {
        return Objects.requireNonNullElse(Doubles.tryParse(conf.value(key, "").replace("%", "")), 0.0);
    }

    /** Warns of the limits in cgwarden.conf that have no effect, because Slurm's cgroups decide them. */
    private static Stream<String> ineffectiveLimits(Policy policy, Set<Controller> held, Set<String> partitions) {
        Stream<Terms> ofRules = policy.rules().stream()
                .filter(rule -> rule.match().queues().isOpen()
                        || partitions.stream().anyMatch(rule.match().queues()::fit))
                .map(Rule::terms);
        return Stream.concat(Stream.of(policy.general()), ofRules)
                .flatMap(terms -> Stream.concat(
                        ineffectiveLimits(false, terms.defaults(), held),
                        ineffectiveLimits(true, terms.maximum(), held)));
    }

    private static Stream<String> ineffectiveLimits(boolean isMaximum, Stated stated, Set<Controller> held) {
        LimitValues values = stated.values();
        List<LimitKey> idle = new ArrayList<>();
        // Slurm always states a job's slots, so the default for slots never applies anyway.
        if (held.contains(Controller.CPUSET) && values.slots() != null && isMaximum) {
            idle.add(LimitKey.SLOTS);
        }
        if (held.contains(Controller.MEMORY)) {
            if (values.memory() != null && !values.memory().size().isUnlimited()) {
                idle.add(LimitKey.MEMORY);
            }
            if (values.swap() != null && !values.swap().isUnlimited()) {
                idle.add(LimitKey.SWAP);
            }
        }
        if (held.contains(Controller.PIDS)
                && values.pids() != null
                && !values.pids().isUnlimited()) {
            idle.add(LimitKey.PIDS);
        }
        return idle.stream()
                .map(key -> stated.places().get(key) + ": the " + (isMaximum ? "maximum" : "default") + " for "
                        + key.word()
                        + " will not apply to Slurm's jobs, which stay in Slurm's cgroups: set the limit in Slurm");
    }
}

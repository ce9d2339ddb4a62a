package org.cgwarden.scheduler.slurm;

import com.google.common.primitives.Doubles;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.allocation.WhenFull;
import org.cgwarden.config.Settings;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.policy.LimitKey;
import org.cgwarden.policy.Policy;
import org.cgwarden.policy.Rule;
import org.cgwarden.policy.Stated;
import org.cgwarden.policy.Terms;
import org.cgwarden.scheduler.HookScript;
import org.cgwarden.scheduler.SchedulerReview;
import org.cgwarden.scheduler.SchedulerReview.Findings;

/** Slurm's settings, from this node's files alone. */
public record SlurmReview(Map<String, String> environment) implements SchedulerReview {
    private static final List<HookScript> HOOKS = List.of(
            new HookScript("Prolog", "slurm/prolog", "start"),
            new HookScript("TaskProlog", "slurm/task-prolog", "attach"),
            new HookScript("TaskEpilog", "slurm/task-epilog", "summary"),
            new HookScript("Epilog", "slurm/epilog", "end"));

    @Override
    public String name() {
        return "Slurm";
    }

    @Override
    public Optional<Findings> review(Settings settings) {
        return SlurmConf.find(environment.get(SlurmClient.CONF)).map(conf -> review(conf, settings));
    }

    static Findings review(SlurmConf conf, Settings settings) {
        Set<String> partitions = conf.values("PartitionName").stream()
                .filter(name -> !name.equalsIgnoreCase("DEFAULT"))
                .collect(Collectors.toSet());
        return new Findings(
                Stream.concat(
                                Stream.of(hooks(conf), fights(conf, settings), cgroups(conf))
                                        .flatMap(List::stream)
                                        .map(warning -> conf.file() + ": " + warning),
                                idleLimits(settings.policy(), conf.held(), partitions))
                        .toList(),
                partitions);
    }

    private static List<String> hooks(SlurmConf conf) {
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
            if (reach == HookScript.Reach.NONE) {
                missing++;
                found.add(hook.notReached(""));
            } else if (ofTask && reach == HookScript.Reach.AS_CHILD) {
                found.add(key + " calls cgwarden's hook without exec, so the task is not its parent: end the script"
                        + " with exec " + hook.usualPath());
            }
        }
        return missing < HOOKS.size() ? found : List.of(HookScript.NONE_IS_CALLED);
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
        // ConstrainSwapSpace alone also caps RAM, at the sum of the two.
        if (conf.held().contains(Controller.MEMORY) && !limitsRam && !conf.constrains("ConstrainSwapSpace")) {
            found.add(unconstrained("memory", "ConstrainRAMSpace"));
        }
        if (conf.held().contains(Controller.CPUSET) && !conf.constrains("ConstrainCores")) {
            found.add(unconstrained("CPUs", "ConstrainCores"));
        }
        return found;
    }

    private static String unconstrained(String what, String key) {
        return "jobs stay in Slurm's cgroups, where nothing limits their " + what + ": set TaskPlugin=task/cgroup, and "
                + key + "=yes in cgroup.conf";
    }

    private static double number(SlurmConf conf, String key) {
        return Objects.requireNonNullElse(Doubles.tryParse(conf.value(key, "").replace("%", "")), 0.0);
    }

    /** What the configuration states, but Slurm's cgroups decide. */
    private static Stream<String> idleLimits(Policy policy, Set<Controller> held, Set<String> partitions) {
        Stream<Terms> ofRules = policy.rules().stream()
                .filter(rule -> rule.match().queues().isOpen()
                        || partitions.stream().anyMatch(rule.match().queues()::fit))
                .map(Rule::terms);
        return Stream.concat(Stream.of(policy.general()), ofRules)
                .flatMap(terms -> Stream.concat(
                        idleLimits(false, terms.defaults(), held), idleLimits(true, terms.maximum(), held)));
    }

    private static Stream<String> idleLimits(boolean isMaximum, Stated stated, Set<Controller> held) {
        LimitValues values = stated.values();
        List<LimitKey> idle = new ArrayList<>();
        // Slurm always states a job's slots, so their default is never in play.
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

package org.cgwarden.scheduler.slurm;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.host.Controller;
import org.cgwarden.scheduler.HookScript;
import org.cgwarden.scheduler.SchedulerText;

/** Tells whether a node needs cgwarden's TaskProlog, and whether that will break containers. */
record TaskPrologReview(SlurmConf conf, Settings settings) {
    private static final Path REQUIRED = Path.of("/etc/cgwarden/required");
    private static final Pattern CONTAINER_PLUGIN = Pattern.compile("pyxis|shifter|sarus|skybox|container");
    private static final Pattern INCLUDE = Pattern.compile("(?im)^\\s*include\\s+\"?([^\\s\"]+)");

    List<String> warnings(boolean called) {
        Optional<String> need = need();
        if (!called) {
            return need.map(why -> List.of(SlurmConf.TASK_PROLOG.notReached("") + ", since " + why))
                    .orElse(
                            Files.exists(REQUIRED) && !conf.runsPrologAtAllocation()
                                    ? List.of("an srun that " + REQUIRED
                                            + " stops will wait half a minute and exit 0: add Alloc to PrologFlags")
                                    : List.of());
        }
        String remedy = need.map(why -> "It is needed only because " + why)
                .orElse(
                        "Remove it (after an upgrade, once the older jobs have ended): the agent finds Slurm's cgroups by itself");
        if (makesContainers()) {
            return List.of(
                    "Slurm runs the TaskProlog inside a step's container, where cgwarden's fails the step. " + remedy);
        }
        return need.isPresent()
                ? List.of()
                : List.of("cgwarden's TaskProlog only slows each task's start here. " + remedy);
    }

    /** Why this node needs the TaskProlog, which alone can act before a task runs. Empty if it does not. */
    private Optional<String> need() {
        Set<Controller> held = conf.held();
        if (!conf.showsTasks()) {
            return Optional.of("Slurm does not track jobs with proctrack/cgroup");
        }
        if (!held.contains(Controller.CPUSET) && settings.cores().source() != Settings.Cores.Source.NONE) {
            return Optional.of("cgwarden is to bind jobs, and Slurm has no ConstrainCores=yes");
        }
        if (!held.contains(Controller.DEVICES) && settings.gpus().source() != Settings.Gpus.Source.NONE) {
            return Optional.of("cgwarden is to confine GPUs, and Slurm has no ConstrainDevices=yes");
        }
        return Optional.empty();
    }

    private boolean makesContainers() {
        Path stack = conf.file().resolveSibling(conf.value("PlugStackConfig", "plugstack.conf"));
        String text = textOf(stack);
        Stream<String> included = INCLUDE.matcher(text)
                .results()
                .flatMap(line ->
                        HookScript.programs(stack.resolveSibling(line.group(1)).toString(), "").stream())
                .map(TaskPrologReview::textOf);
        return Stream.concat(Stream.of(text), included).anyMatch(CONTAINER_PLUGIN.asPredicate());
    }

    private static String textOf(Path file) {
        return SchedulerText.read(file).orElse("").replaceAll("#.*", "");
    }
}

package org.cgwarden.scheduler.lsf;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.HookScript;
import org.cgwarden.scheduler.SchedulerReview;
import org.cgwarden.scheduler.SchedulerReview.Findings;

/** Checks LSF's settings, from its files. */
public record LsfReview(Map<String, String> environment, Path etc) implements SchedulerReview {
    private static final String QUEUE_NAME = "QUEUE_NAME";
    private static final HookScript PRE_EXEC = new HookScript("PRE_EXEC", "lsf/pre-exec", "start");
    private static final HookScript STARTER = new HookScript("JOB_STARTER", "lsf/starter", "exec");
    private static final HookScript POST_EXEC = new HookScript("POST_EXEC", "lsf/post-exec", "end");
    private static final List<HookScript> HOOKS = List.of(PRE_EXEC, STARTER, POST_EXEC);

    @Override
    public String name() {
        return "LSF";
    }

    @Override
    public Optional<Findings> review(Settings settings) {
        Settings.Schedulers.Lsf site = settings.schedulers().lsf();
        Path file = Objects.requireNonNullElseGet(
                        site.envDir(), () -> Path.of(environment.getOrDefault("LSF_ENVDIR", etc.toString())))
                .resolve("lsf.conf");
        return LsfFiles.settings(file).map(conf -> review(file, conf, site)).or(() -> withoutFile(file, site));
    }

    /** For a node without lsf.conf. Empty unless cgwarden's own settings speak of LSF. */
    private static Optional<Findings> withoutFile(Path file, Settings.Schedulers.Lsf site) {
        if (site.envDir() == null && !site.jobLimits()) {
            return Optional.empty();
        }
        List<String> found = new ArrayList<>(List.of("cannot read " + file + ": check schedulers.lsf.env-dir"));
        aboutBjobs(site).ifPresent(found::add);
        return Optional.of(new Findings(found, null));
    }

    private static Optional<String> aboutBjobs(Settings.Schedulers.Lsf site) {
        return Optional.of(Client.locate(site.binDir(), "bjobs"))
                .filter(bjobs -> !Files.isExecutable(Path.of(bjobs)))
                .map(bjobs -> "there is no " + bjobs + " to give jobs' CPUs and limits: set schedulers.lsf.bin-dir");
    }

    private Findings review(Path file, Map<String, String> conf, Settings.Schedulers.Lsf site) {
        List<String> found = new ArrayList<>(aboutLimits(file, conf, site));
        if (site.envDir() == null && !Files.exists(etc.resolve("lsf.conf"))) {
            found.add("the agent's bjobs will not find " + file + ": set schedulers.lsf.env-dir");
        }
        Optional<Path> directory = LsfFiles.batchDirectory(conf);
        Optional<List<Map<String, String>>> queues =
                directory.flatMap(batch -> LsfFiles.queues(batch.resolve("lsb.queues")));
        if (directory.isEmpty() || queues.isEmpty()) {
            found.add("LSF's queues were not checked: LSB_CONFDIR in " + file + " leads to no single lsb.queues");
            return new Findings(found, null);
        }
        Path queueFile = directory.get().resolve("lsb.queues");
        found.addAll(
                SchedulerReview.byFault(queueFile.toString(), queues.get(), QUEUE_NAME, queue -> faults(queue, site)));
        Set<String> names = queues.get().stream()
                .map(queue -> queue.getOrDefault(QUEUE_NAME, ""))
                .collect(Collectors.toSet());
        Path params = directory.get().resolve("lsb.params");
        // The forks, whose files lie at the top, have no such setting.
        if (LsfFiles.settings(params)
                .filter(all -> directory.get().endsWith("configdir"))
                .filter(all -> !all.getOrDefault("JOB_INCLUDE_POSTPROC", "").matches("(?i)y(es)?"))
                .isPresent()) {
            found.add(params + ": LSF frees a job's slots before cgwarden has freed its CPUs: set"
                    + " JOB_INCLUDE_POSTPROC=Y");
        }
        return new Findings(found, LsfFiles.includesOthers(queueFile) ? null : names);
    }

    private static List<String> aboutLimits(Path file, Map<String, String> conf, Settings.Schedulers.Lsf site) {
        List<String> found = new ArrayList<>();
        boolean enforces = conf.getOrDefault("LSB_RESOURCE_ENFORCE", "").matches("(?i).*memory.*");
        if (!enforces) {
            Stream.of("LSB_RESOURCE_ENFORCE", "LSF_LINUX_CGROUP_ACCT", "LSF_PROCESS_TRACKING")
                    .filter(key -> !conf.getOrDefault(key, "").matches("(?i)|no?"))
                    .forEach(key -> found.add(file + ": " + key + " keeps jobs in LSF's own cgroups, where "
                            + (key.equals("LSF_LINUX_CGROUP_ACCT") ? "" : "on cgroup v2 ")
                            + "nothing limits their memory: switch it off, or add memory to LSB_RESOURCE_ENFORCE"));
        }
        if (site.jobLimits() && site.memoryLimitPer() == null && !enforces) {
            found.add("a job of several slots gets no memory limit from bsub -M: set schedulers.lsf.memory-limit-per");
        }
        aboutBjobs(site).ifPresent(found::add);
        return found;
    }

    private List<String> faults(Map<String, String> queue, Settings.Schedulers.Lsf site) {
        List<String> found = new ArrayList<>();
        for (HookScript hook : HOOKS) {
            if (!hook.isReachedFrom(queue.getOrDefault(hook.key(), ""))) {
                found.add(hook.key() + " does not lead to cgwarden's hook, " + hook.usualPath()
                        + ": see cgwarden-lsf(7)");
            }
        }
        if (found.size() == HOOKS.size()) {
            return List.of(HookScript.noneIsCalled(Scheduler.LSF));
        }
        String starter = queue.getOrDefault(STARTER.key(), "");
        if (STARTER.isReachedFrom(starter) && !starter.contains("$0")) {
            found.add("JOB_STARTER holds only the first command of bsub 'a; b': see cgwarden-lsf(7)");
        }
        if (PRE_EXEC.isReachedFrom(queue.getOrDefault("HOST_PRE_EXEC", ""))
                && !POST_EXEC.isReachedFrom(queue.getOrDefault("HOST_POST_EXEC", ""))) {
            found.add("HOST_POST_EXEC does not lead to " + POST_EXEC.usualPath()
                    + ", so jobs keep their CPUs on other hosts until they are abandoned");
        }
        // Forks of LSF have the setting in the queue.
        if (!"root".equals(queue.get("PRE_POST_EXEC_USER")) && !hooksMayBeRoots()) {
            found.add("PRE_EXEC does not run as root: set LSB_PRE_POST_EXEC_USER=root in " + sudoers());
        }
        Stream.of("MEMLIMIT", "CPULIMIT")
                .filter(key -> queue.containsKey(key) && !site.jobLimits())
                .forEach(key -> found.add(key + " has LSF enforce a limit too: move it to a rule of cgwarden's,"
                        + " or set schedulers.lsf.job-limits"));
        return found;
    }

    /** Only root can read lsf.sudoers, so for another user the file's existence is enough. */
    private boolean hooksMayBeRoots() {
        return LsfFiles.settings(sudoers())
                .map(all -> "root".equals(all.get("LSB_PRE_POST_EXEC_USER")))
                .orElseGet(() -> Files.exists(sudoers()));
    }

    private Path sudoers() {
        return etc.resolve("lsf.sudoers");
    }
}

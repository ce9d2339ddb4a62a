package org.cgwarden.scheduler.lsf;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.scheduler.Hook;
import org.cgwarden.scheduler.SchedulerReview;

/** LSF's settings, from its files as its documentation describes them. */
public final class LsfReview implements SchedulerReview {
    private static final List<Map.Entry<String, Hook>> HOOKS = List.of(
            Map.entry("PRE_EXEC", new Hook("lsf/pre-exec", "start")),
            Map.entry("JOB_STARTER", new Hook("lsf/starter", "exec")),
            Map.entry("POST_EXEC", new Hook("lsf/post-exec", "end")));

    private final Map<String, String> environment;
    private final Path etc;

    public LsfReview(Map<String, String> environment, Path etc) {
        this.environment = environment;
        this.etc = etc;
    }

    @Override
    public String name() {
        return "LSF";
    }

    @Override
    public Optional<Findings> review(Settings settings) {
        Path file =
                Path.of(environment.getOrDefault("LSF_ENVDIR", etc.toString())).resolve("lsf.conf");
        return LsfFiles.settings(file).map(conf -> review(file, conf));
    }

    private Findings review(Path file, Map<String, String> conf) {
        List<String> found = new ArrayList<>();
        Stream.of("LSB_RESOURCE_ENFORCE", "LSF_LINUX_CGROUP_ACCT", "LSF_PROCESS_TRACKING")
                .filter(key -> !conf.getOrDefault(key, "").matches("(?i)|no?"))
                .forEach(key -> found.add(file + ": " + key
                        + " puts jobs in LSF's own cgroups, out of which cgwarden would take them: switch it off"));
        Optional<Path> directory = LsfFiles.batchDirectory(conf);
        Optional<List<Map<String, String>>> queues =
                directory.flatMap(batch -> LsfFiles.queues(batch.resolve("lsb.queues")));
        if (directory.isEmpty() || queues.isEmpty()) {
            found.add("LSF's queues were not checked: LSB_CONFDIR in " + file + " leads to no single lsb.queues");
            return new Findings(found, null);
        }
        Path queueFile = directory.get().resolve("lsb.queues");
        Multimap<String, String> queuesByFault = LinkedHashMultimap.create();
        List<String> names = new ArrayList<>();
        for (Map<String, String> queue : queues.get()) {
            String name = queue.getOrDefault("QUEUE_NAME", "");
            names.add(name);
            faults(queue).forEach(fault -> queuesByFault.put(fault, name));
        }
        queuesByFault
                .asMap()
                .forEach((fault, where) -> found.add(queueFile + ", in " + String.join(", ", where) + ": " + fault));
        Path params = directory.get().resolve("lsb.params");
        if (LsfFiles.settings(params)
                .filter(all -> !all.getOrDefault("JOB_INCLUDE_POSTPROC", "").matches("(?i)y(es)?"))
                .isPresent()) {
            found.add(params + ": LSF frees a job's slots before cgwarden has freed its CPUs: set"
                    + " JOB_INCLUDE_POSTPROC=Y");
        }
        return new Findings(found, LsfFiles.includesOthers(queueFile) ? null : Set.copyOf(names));
    }

    private List<String> faults(Map<String, String> queue) {
        List<String> found = new ArrayList<>();
        for (Map.Entry<String, Hook> each : HOOKS) {
            if (!each.getValue().isReachedFrom(queue.getOrDefault(each.getKey(), ""))) {
                found.add(each.getKey() + " does not lead to cgwarden's hook, "
                        + each.getValue().usualPath() + ": see cgwarden-schedulers(7)");
            }
        }
        if (found.size() == HOOKS.size()) {
            return List.of("none of cgwarden's hooks is called, so jobs run untouched: see cgwarden-schedulers(7)");
        }
        // Forks of LSF have the setting in the queue.
        if (!"root".equals(queue.get("PRE_POST_EXEC_USER")) && !hooksMayBeRoots()) {
            found.add("PRE_EXEC does not run as root: set LSB_PRE_POST_EXEC_USER=root in " + sudoers());
        }
        Stream.of("MEMLIMIT", "CPULIMIT")
                .filter(queue::containsKey)
                .forEach(key -> found.add(key + " has LSF enforce a limit too: move it to a rule of cgwarden's"));
        return found;
    }

    /** Only root can read the file. */
    private boolean hooksMayBeRoots() {
        return LsfFiles.settings(sudoers())
                .map(all -> "root".equals(all.get("LSB_PRE_POST_EXEC_USER")))
                .orElseGet(() -> Files.exists(sudoers()));
    }

    private Path sudoers() {
        return etc.resolve("lsf.sudoers");
    }
}

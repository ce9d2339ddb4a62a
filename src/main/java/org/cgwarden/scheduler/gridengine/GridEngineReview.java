package org.cgwarden.scheduler.gridengine;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Uid;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.HookScript;
import org.cgwarden.scheduler.SchedulerReview;
import org.cgwarden.scheduler.SchedulerReview.Findings;

/** Checks Grid Engine's settings for this host and its queues. For {@code daemon}, see {@link #runningDaemon}. */
public record GridEngineReview(
        Client.Runner runner, Supplier<String> host, Supplier<Optional<Map<String, String>>> daemon)
        implements SchedulerReview {
    private static final String STARTER = "starter_method";
    private static final List<HookScript> HOOKS = List.of(
            new HookScript("prolog", "gridengine/prolog", "start"),
            new HookScript(STARTER, "gridengine/starter", "exec"),
            new HookScript("epilog", "gridengine/epilog", "end"));
    private static final Pattern NO_POLLING = Pattern.compile("(?i)\\bPDC_INTERVAL=NEVER\\b");

    /**
     * The variables by which root's sge_execd finds its cluster. Empty if none runs, even if Grid Engine is installed.
     */
    public static Optional<Map<String, String>> runningDaemon() {
        return ProcessHandle.allProcesses()
                .filter(process -> process.info().command().orElse("").matches(".*/sge_execd( \\(deleted\\))?"))
                .map(ProcessHandle::pid)
                .filter(pid -> ProcessTable.realUser(new Pid(pid.intValue()))
                        .filter(Uid::isRoot)
                        .isPresent())
                .findFirst()
                .map(GridEngineSpool::clusterOf);
    }

    @Override
    public String name() {
        return "Grid Engine";
    }

    @Override
    public Optional<Findings> review(Settings settings) {
        Settings.Schedulers.GridEngine ours = settings.schedulers().gridEngine();
        return daemon.get()
                .map(cluster -> review(new GridEngineMaster(runner, ours.binDir(), cluster), ours.enforceWallTime()));
    }

    private Findings review(GridEngineMaster master, boolean takesOver) {
        String here = host.get();
        Map<String, String> conf = new HashMap<>();
        master.ask("qconf", "-sconf").map(GridEngineMaster::object).ifPresent(conf::putAll);
        master.askUnless(List.of("not defined"), "qconf", "-sconf", here)
                .map(GridEngineMaster::object)
                .ifPresent(conf::putAll);
        String instances = master.askUnless(List.of("No cluster queue"), "qconf", "-sq", "*@" + here)
                .orElse("");
        Set<String> queues = master.askUnless(List.of("no cqueue list defined"), "qconf", "-sql")
                .orElse("")
                .lines()
                .map(String::strip)
                .collect(Collectors.toSet());
        Optional<String> failure = master.failure();
        if (failure.isPresent()) {
            return new Findings(List.of("Grid Engine's settings were not checked: " + failure.get()), null);
        }
        List<Map<String, String>> local = GridEngineMaster.objects(instances, "qname").stream()
                .filter(queue -> queue.containsKey("qname"))
                .toList();
        List<String> found = SchedulerReview.byFault(name(), local, "qname", queue -> hooks(queue, conf));
        if (instances.isBlank()) {
            found.add("Grid Engine has no queue on a host named " + here + ", so its hooks were not checked");
        }
        boolean polls =
                !NO_POLLING.matcher(conf.getOrDefault("execd_params", "")).find();
        if (polls && takesOver) {
            found.add("Grid Engine still polls, so both it and cgwarden enforce h_rt and signal s_cpu: add"
                    + " PDC_INTERVAL=NEVER to execd_params, or unset schedulers.gridengine.enforce-wall-time");
        } else if (!polls && !takesOver) {
            found.add("Grid Engine has PDC_INTERVAL=NEVER, so nothing enforces h_rt: set"
                    + " schedulers.gridengine.enforce-wall-time = true");
        }
        return new Findings(found, queues);
    }

    private static List<String> hooks(Map<String, String> queue, Map<String, String> conf) {
        List<String> found = new ArrayList<>();
        int missing = 0;
        for (HookScript hook : HOOKS) {
            String key = hook.key();
            String own = queue.getOrDefault(key, "NONE");
            String setting = own.equalsIgnoreCase("NONE") ? conf.getOrDefault(key, "") : own;
            String user = key.equals(STARTER) ? "" : "root@";
            if (!hook.isReachedFrom(setting.replaceFirst("^[^/\\s]*@", ""))) {
                missing++;
                found.add(hook.notReached(user));
            } else if (!setting.startsWith(user)) {
                found.add(key + " does not run as root: begin it with root@");
            }
        }
        return missing < HOOKS.size() ? found : List.of(HookScript.noneIsCalled(Scheduler.GRIDENGINE));
    }
}

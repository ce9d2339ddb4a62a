package org.cgwarden.scheduler.gridengine;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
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
import org.cgwarden.linux.ProcessTable;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Uid;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.Hook;
import org.cgwarden.scheduler.SchedulerReview;

/** Grid Engine's settings for this host and its queues, from qconf. */
public final class GridEngineReview implements SchedulerReview {
    private static final String STARTER = "starter_method";
    private static final List<Map.Entry<String, Hook>> HOOKS = List.of(
            Map.entry("prolog", new Hook("gridengine/prolog", "start")),
            Map.entry(STARTER, new Hook("gridengine/starter", "exec")),
            Map.entry("epilog", new Hook("gridengine/epilog", "end")));
    private static final Pattern NO_POLLING = Pattern.compile("(?i)\\bPDC_INTERVAL=NEVER\\b");

    private final Client.Runner runner;
    private final Supplier<String> host;
    private final Supplier<Optional<Map<String, String>>> daemon;

    /** {@code daemon} is as {@link #runningDaemon}. */
    public GridEngineReview(
            Client.Runner runner, Supplier<String> host, Supplier<Optional<Map<String, String>>> daemon) {
        this.runner = runner;
        this.host = host;
        this.daemon = daemon;
    }

    /** The variables by which root's execution daemon finds its cluster. Installed packages alone are no scheduler. */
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
        List<String> found = new ArrayList<>();
        Multimap<String, String> queuesByFault = LinkedHashMultimap.create();
        GridEngineMaster.objects(instances, "qname").stream()
                .filter(queue -> queue.containsKey("qname"))
                .forEach(queue -> hooks(queue, conf).forEach(fault -> queuesByFault.put(fault, queue.get("qname"))));
        queuesByFault
                .asMap()
                .forEach((fault, names) -> found.add("Grid Engine, in " + String.join(", ", names) + ": " + fault));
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
        for (Map.Entry<String, Hook> each : HOOKS) {
            String key = each.getKey();
            String own = queue.getOrDefault(key, "NONE");
            String setting = own.equalsIgnoreCase("NONE") ? conf.getOrDefault(key, "") : own;
            String user = key.equals(STARTER) ? "" : "root@";
            if (!each.getValue().isReachedFrom(setting.replaceFirst("^[^/\\s]*@", ""))) {
                missing++;
                found.add(key + " does not lead to cgwarden's hook: set it to " + user
                        + each.getValue().usualPath() + ", or call that from your script");
            } else if (!setting.startsWith(user)) {
                found.add(key + " does not run as root: begin it with root@");
            }
        }
        return missing < HOOKS.size()
                ? found
                : List.of("none of cgwarden's hooks is called, so jobs run untouched: see cgwarden-schedulers(7)");
    }
}

package org.cgwarden.scheduler.pbs;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.SchedulerReview;
import org.cgwarden.scheduler.SchedulerReview.Findings;
import org.cgwarden.scheduler.SchedulerText;
import org.jspecify.annotations.Nullable;

/** Checks the settings of OpenPBS, from the copies of the hooks that the server has sent to this node. */
public record PbsReview(Map<String, String> environment, Client.Runner runner) implements SchedulerReview {
    private static final Pattern OUR_HOOK = Pattern.compile("(?m)^EVENT = \"(/.*/conf/pbs/event)\"");
    private static final Pattern SETTING = Pattern.compile("(?m)^\\h*([$\\w]+)(?:\\h*=|\\h)\\h*([^#\\r\\n]*)");
    private static final Pattern QUEUE = Pattern.compile("(?m)^Queue: (\\S+)");
    private static final Pattern POLLED_MEMORY = Pattern.compile("(?m)^\\h*\\$enforce\\h+mem\\b");
    private static final List<String> EVENTS = Stream.of(
                    "begin", "launch", "attach", "postsuspend", "preresume", "preterm", "epilogue", "end", "abort")
            .map(name -> "execjob_" + name)
            .toList();
    private static final int DEFAULT_ALARM_SECONDS = 30;
    private static final int ALARM_SECONDS = 60;

    @Override
    public String name() {
        return "OpenPBS";
    }

    @Override
    public Optional<Findings> review(Settings settings) {
        Path file = Path.of(environment.getOrDefault("PBS_CONF_FILE", "/etc/pbs.conf"));
        Map<String, String> conf = settings(file);
        String home = conf.getOrDefault("pbs_mom_home", conf.get("pbs_home"));
        if (home == null || conf.getOrDefault("pbs_start_mom", "0").equals("0")) {
            return Optional.empty();
        }
        return Optional.of(new Findings(faults(Path.of(home, "mom_priv")), queues(file, conf)));
    }

    private static List<String> faults(Path mom) {
        String[] files = mom.resolve("hooks").toFile().list((directory, name) -> name.endsWith(".PY"));
        if (files == null) {
            return List.of("OpenPBS's hooks were not checked: " + mom.resolve("hooks") + " cannot be read");
        }
        List<String> names = Stream.of(files)
                .map(file -> file.replaceFirst("\\.PY$", ""))
                .sorted()
                .toList();
        for (String name : names) {
            Matcher ours = OUR_HOOK.matcher(
                    SchedulerText.read(mom.resolve("hooks/" + name + ".PY")).orElse(""));
            Map<String, String> hook = hook(mom, name);
            if (ours.find() && isEnabled(hook)) {
                List<String> found = new ArrayList<>();
                if (!Files.isExecutable(Path.of(ours.group(1)))) {
                    found.add("calls " + ours.group(1)
                            + ", which this node lacks: change its EVENT, and import it again");
                }
                found.addAll(settingFaults(hook));
                found.addAll(conflicts(mom, hook, names));
                return found.stream()
                        .map(fault -> "OpenPBS's hook " + name + " " + fault)
                        .toList();
            }
        }
        return List.of("OpenPBS has no enabled hook of cgwarden's on this node, so its jobs run untouched: see"
                + " cgwarden-openpbs(7)");
    }

    private static List<String> settingFaults(Map<String, String> hook) {
        List<String> found = new ArrayList<>();
        List<String> missing = new ArrayList<>(EVENTS);
        missing.removeAll(Splitter.on(',').trimResults().splitToList(hook.getOrDefault("event", "")));
        if (!missing.isEmpty()) {
            found.add("lacks events: add " + String.join(",", missing));
        }
        if (!hook.getOrDefault("user", "pbsadmin").equals("pbsadmin")) {
            found.add("does not run as root: set user=pbsadmin");
        }
        if (hook.getOrDefault("fail_action", "").contains("offline")) {
            found.add("can take the node offline: set fail_action=none");
        }
        if (number(hook, "alarm", DEFAULT_ALARM_SECONDS) < ALARM_SECONDS) {
            found.add("may be cut short while it waits for the agent, which fails the job: set alarm=" + ALARM_SECONDS);
        }
        return found;
    }

    private static List<String> conflicts(Path mom, Map<String, String> hook, List<String> names) {
        List<String> found = new ArrayList<>();
        Map<String, String> cgroups = hook(mom, "pbs_cgroups");
        if (isEnabled(cgroups)) {
            found.add(
                    number(hook, "order", 1) > number(cgroups, "order", 1)
                            ? "neither limits nor counts jobs in the cgroups of pbs_cgroups: disable one of the two"
                            : "runs before pbs_cgroups, which takes jobs out of cgwarden's cgroups: disable one of the two");
        }
        // Any epilogue hook stops PBS from running its epilogue script. Warn only if cgwarden's hook is the only such
        // hook.
        if (Files.exists(mom.resolve("epilogue"))
                && names.stream()
                        .map(name -> hook(mom, name))
                        .filter(each -> isEnabled(each)
                                && each.getOrDefault("event", "").contains("execjob_epilogue"))
                        .toList()
                        .equals(List.of(hook))) {
            found.add("keeps PBS from running " + mom.resolve("epilogue") + ": call it from a hook of your own");
        }
        if (SchedulerText.read(mom.resolve("config"))
                .filter(POLLED_MEMORY.asPredicate())
                .isPresent()) {
            found.add("limits memory, which PBS polls too: remove $enforce mem from " + mom.resolve("config"));
        }
        return found;
    }

    /** Lines of {@code NAME=value} or {@code $name value}, by their names in lower case. The last one counts. */
    static Map<String, String> settings(Path file) {
        return SETTING.matcher(SchedulerText.read(file).orElse(""))
                .results()
                .collect(Collectors.toMap(
                        line -> line.group(1).toLowerCase(Locale.ROOT),
                        line -> line.group(2).strip().replaceAll("^[\"']|[\"']$", ""),
                        (earlier, later) -> later));
    }

    private static Map<String, String> hook(Path mom, String name) {
        return settings(mom.resolve("hooks").resolve(name + ".HK"));
    }

    /** A hook's file leaves out each setting that has its default value. */
    private static boolean isEnabled(Map<String, String> hook) {
        return !hook.isEmpty() && !hook.getOrDefault("enabled", "").equalsIgnoreCase("false");
    }

    private static int number(Map<String, String> hook, String key, int standard) {
        return Objects.requireNonNullElse(Ints.tryParse(hook.getOrDefault(key, "")), standard);
    }

    private @Nullable Set<String> queues(Path file, Map<String, String> conf) {
        try {
            List<String> qstat = List.of(conf.getOrDefault("pbs_exec", "/opt/pbs") + "/bin/qstat", "-Qf");
            String listed = runner.run(qstat, Map.of("PBS_CONF_FILE", file.toString()))
                    .succeeded()
                    .output();
            return QUEUE.matcher(listed).results().map(queue -> queue.group(1)).collect(Collectors.toSet());
        } catch (Refusal silent) {
            return null;
        }
    }
}

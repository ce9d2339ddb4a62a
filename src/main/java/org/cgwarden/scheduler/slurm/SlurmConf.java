package org.cgwarden.scheduler.slurm;

import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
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
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.scheduling.HostList;
import org.cgwarden.scheduler.HookScript;
import org.cgwarden.scheduler.SchedulerText;
import org.jspecify.annotations.Nullable;

/**
 * This node's slurm.conf and cgroup.conf, read with no call to the controller. {@code stamps} holds each file's time
 * and size at that reading.
 */
record SlurmConf(Path file, List<Map<String, String>> lines, boolean unified, Map<Path, String> stamps) {
    private static final List<String> PLACES = List.of(
            "/etc/slurm/slurm.conf",
            "/etc/slurm-llnl/slurm.conf",
            "/usr/local/etc/slurm.conf",
            "/run/slurm/conf/slurm.conf");
    static final HookScript TASK_PROLOG = new HookScript("TaskProlog", "slurm/task-prolog", "attach");
    static final HookScript TASK_EPILOG = new HookScript("TaskEpilog", "slurm/task-epilog", "summary");
    private static final int DEEPEST_INCLUDE = 4;
    private static final Pattern INCLUDE = Pattern.compile("(?i)\\s*include\\s+\"?([^\\s\"]+)\"?\\s*");
    private static final Pattern PAIR = Pattern.compile("(\\w++)\\s*+=\\s*+(?:\"([^\"]*+)\"|(\\S*+))");

    /** Empty if no slurm.conf can be read. {@code named} is the value of SLURM_CONF. */
    static Optional<SlurmConf> find(@Nullable String named) {
        return findAmong(named == null ? PLACES.stream() : Stream.of(named));
    }

    /** As {@link #find}, but first tries the file that this slurmd was started with. */
    static Optional<SlurmConf> findFor(Slurmd daemon) {
        return findAmong(Stream.concat(daemon.confs(), PLACES.stream()));
    }

    /** Whether there is a slurm.conf, even one that cannot be read. */
    static boolean isInstalled(@Nullable String named) {
        return (named == null ? PLACES.stream() : Stream.of(named))
                .map(Path::of)
                .anyMatch(Files::exists);
    }

    private static Optional<SlurmConf> findAmong(Stream<String> places) {
        return places.map(Path::of)
                .filter(Files::isRegularFile)
                .findFirst()
                .flatMap(file -> read(file, Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers"))));
    }

    static Optional<SlurmConf> read(Path file, boolean unified) {
        Path cgroupConf = file.resolveSibling("cgroup.conf");
        SlurmConf conf =
                new SlurmConf(file, new ArrayList<>(), unified, new HashMap<>(Map.of(cgroupConf, stampOf(cgroupConf))));
        try {
            conf.include(file, DEEPEST_INCLUDE);
            if (Files.exists(cgroupConf)) {
                conf.include(cgroupConf, DEEPEST_INCLUDE);
            }
            return Optional.of(conf);
        } catch (IOException | InvalidPathException unreadable) {
            return Optional.empty();
        }
    }

    boolean hasChanged() {
        return stamps.entrySet().stream().anyMatch(read -> !read.getValue().equals(stampOf(read.getKey())));
    }

    private static String stampOf(Path file) {
        return file.toFile().lastModified() + " " + file.toFile().length();
    }

    private void include(Path part, int depthLeft) throws IOException {
        stamps.put(part, stampOf(part));
        String text = SchedulerText.read(part)
                .orElseThrow(IOException::new)
                .replaceAll("(?<!\\\\)#.*", "")
                .replaceAll("\\\\[ \\t]*\\R", "")
                .replace("\\#", "#");
        for (String line : text.lines().toList()) {
            Matcher include = INCLUDE.matcher(line);
            if (include.matches() && depthLeft > 0) {
                include(file.resolveSibling(include.group(1).replace("%c", value("ClusterName", ""))), depthLeft - 1);
            } else {
                lines.add(PAIR.matcher(line)
                        .results()
                        .collect(Collectors.toMap(
                                pair -> pair.group(1).toLowerCase(Locale.ROOT),
                                pair -> Objects.requireNonNullElse(pair.group(2), pair.group(3)),
                                (first, second) -> second)));
            }
        }
    }

    /** Every value of a key, in order. */
    List<String> values(String key) {
        return lines.stream()
                .flatMap(line -> Stream.ofNullable(line.get(key.toLowerCase(Locale.ROOT))))
                .toList();
    }

    String value(String key, String byDefault) {
        return Streams.findLast(values(key).stream()).orElse(byDefault);
    }

    /** The settings of a node or a partition, with those of the DEFAULT lines before it. The keys are in lower case. */
    Map<String, String> definition(String key, String name) {
        Map<String, String> found = new HashMap<>();
        for (Map<String, String> line : lines) {
            String names = line.getOrDefault(key.toLowerCase(Locale.ROOT), "");
            if (names.equalsIgnoreCase("DEFAULT")) {
                found.putAll(line);
            } else if (new HostList(names).names().contains(name)) {
                found.putAll(line);
                return found;
            }
        }
        return Map.of();
    }

    boolean mentions(String key, String word) {
        return value(key, "").toLowerCase(Locale.ROOT).contains(word.toLowerCase(Locale.ROOT));
    }

    boolean keepsAccounts() {
        return mentions("AccountingStorageType", "slurmdbd");
    }

    boolean callsTaskProlog() {
        return TASK_PROLOG.isReachedFrom(value(TASK_PROLOG.key(), ""));
    }

    /** Contain, X11 and RunInJob each imply Alloc. */
    boolean runsPrologAtAllocation() {
        return value("PrologFlags", "").matches("(?i).*(Alloc|Contain|X11|RunInJob).*");
    }

    boolean callsTaskEpilog() {
        return TASK_EPILOG.isReachedFrom(value(TASK_EPILOG.key(), ""));
    }

    /**
     * Whether the agent can find a job's processes with no TaskProlog, because a cgroup holds those processes alone.
     */
    boolean showsTasks() {
        return held().contains(Controller.FREEZER);
    }

    /** Whether task/cgroup applies that setting of cgroup.conf. */
    boolean constrains(String key) {
        return mentions("TaskPlugin", "cgroup") && value(key, "no").matches("(?i)yes|true|up|1");
    }

    /**
     * The controllers in which a job will live in Slurm's cgroups, whether or not Slurm limits it there. On v1, Slurm
     * counts CPU time only with jobacct_gather/cgroup. Without that plugin the agent moves each task into a cpuacct
     * cgroup of its own, just after the task has begun.
     */
    Set<Controller> held() {
        boolean tracks = value("ProctrackType", "proctrack/cgroup").contains("cgroup");
        boolean gathers = mentions("JobAcctGatherType", "cgroup");
        if (mentions("CgroupPlugin", "disabled")) {
            return Set.of();
        }
        if (unified) {
            return tracks || gathers || mentions("TaskPlugin", "cgroup") ? EnumSet.allOf(Controller.class) : Set.of();
        }
        return Maps.filterValues(
                        Map.of(
                                Controller.FREEZER,
                                tracks,
                                Controller.DEVICES,
                                constrains("ConstrainDevices"),
                                Controller.CPUACCT,
                                gathers,
                                Controller.CPUSET,
                                constrains("ConstrainCores"),
                                Controller.MEMORY,
                                gathers || constrains("ConstrainRAMSpace") || constrains("ConstrainSwapSpace")),
                        held -> held)
                .keySet();
    }
}

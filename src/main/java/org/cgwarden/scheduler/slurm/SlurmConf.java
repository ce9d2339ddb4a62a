package org.cgwarden.scheduler.slurm;

import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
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
import org.cgwarden.scheduler.SchedulerText;
import org.jspecify.annotations.Nullable;

/** This node's slurm.conf and cgroup.conf, read without a question to the controller. */
record SlurmConf(Path file, List<Map<String, String>> lines, boolean unified) {
    private static final List<String> PLACES = List.of(
            "/etc/slurm/slurm.conf",
            "/etc/slurm-llnl/slurm.conf",
            "/usr/local/etc/slurm.conf",
            "/run/slurm/conf/slurm.conf");
    private static final int DEEPEST_INCLUDE = 4;
    private static final Pattern INCLUDE = Pattern.compile("(?i)\\s*include\\s+\"?([^\\s\"]+)\"?\\s*");
    private static final Pattern PAIR = Pattern.compile("(\\w++)\\s*+=\\s*+(?:\"([^\"]*+)\"|(\\S*+))");

    /** Empty if there is none to read. {@code named} is the value of SLURM_CONF. */
    static Optional<SlurmConf> find(@Nullable String named) {
        return (named == null ? PLACES.stream() : Stream.of(named))
                .map(Path::of)
                .filter(Files::isRegularFile)
                .findFirst()
                .flatMap(file -> read(file, Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers"))));
    }

    static Optional<SlurmConf> read(Path file, boolean unified) {
        List<Map<String, String>> lines = new ArrayList<>();
        try {
            include(file, file, lines, DEEPEST_INCLUDE);
            if (Files.exists(file.resolveSibling("cgroup.conf"))) {
                include(file, file.resolveSibling("cgroup.conf"), lines, DEEPEST_INCLUDE);
            }
            return Optional.of(new SlurmConf(file, lines, unified));
        } catch (IOException | InvalidPathException unreadable) {
            return Optional.empty();
        }
    }

    private static void include(Path main, Path file, List<Map<String, String>> lines, int depthLeft)
            throws IOException {
        String text = SchedulerText.read(file)
                .orElseThrow(IOException::new)
                .replaceAll("(?<!\\\\)#.*", "")
                .replaceAll("\\\\[ \\t]*\\R", "")
                .replace("\\#", "#");
        for (String line : text.lines().toList()) {
            Matcher include = INCLUDE.matcher(line);
            if (include.matches() && depthLeft > 0) {
                String cluster = new SlurmConf(main, lines, false).value("ClusterName", "");
                include(main, main.resolveSibling(include.group(1).replace("%c", cluster)), lines, depthLeft - 1);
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

    boolean mentions(String key, String word) {
        return value(key, "").toLowerCase(Locale.ROOT).contains(word.toLowerCase(Locale.ROOT));
    }

    /** Whether task/cgroup applies that setting of cgroup.conf. */
    boolean constrains(String key) {
        return mentions("TaskPlugin", "cgroup") && value(key, "no").matches("(?i)yes|true|up|1");
    }

    /** The controllers in which a job will live in Slurm's cgroups, whether or not Slurm limits it there. */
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

package org.cgwarden.cgroup;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobKey;

/** The name of a job's cgroups. Its prefix keeps a job called "tasks" apart from the kernel's file. */
public record CgroupName(JobId id, JobKey key) {
    private static final Pattern SYNTAX =
            Pattern.compile("job\\.([A-Za-z0-9_][A-Za-z0-9_.@+:-]{0,127})\\.([0-9a-f]{16})");

    public static CgroupName of(JobFacts job) {
        return new CgroupName(job.id(), job.key());
    }

    public static Optional<CgroupName> parse(String directoryName) {
        Matcher parts = SYNTAX.matcher(directoryName);
        return parts.matches()
                ? Optional.of(new CgroupName(new JobId(parts.group(1)), new JobKey(parts.group(2))))
                : Optional.empty();
    }

    /** The job of this subtree whose cgroup is one of {@code places}, or lies above one of them. */
    public static Optional<CgroupName> enclosing(CgroupPaths subtree, CgroupPaths places) {
        for (Map.Entry<Controller, Path> place : places.directories().entrySet()) {
            Path root = subtree.directories().get(place.getKey());
            if (root != null
                    && place.getValue().startsWith(root)
                    && !place.getValue().equals(root)) {
                return parse(place.getValue().getName(root.getNameCount()).toString());
            }
        }
        return Optional.empty();
    }

    /** Every job that has a cgroup in any hierarchy of the subtree. */
    public static Set<CgroupName> within(CgroupPaths subtree) {
        return subtree.distinct().stream()
                .flatMap(root -> KernelFiles.subdirectories(root).stream())
                .flatMap(directory -> parse(directory.toFile().getName()).stream())
                .collect(Collectors.toSet());
    }

    @Override
    public String toString() {
        return "job." + id + "." + key;
    }
}

package org.cgwarden.cgroup;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.cgwarden.model.CgroupPaths;
import org.cgwarden.model.Controller;
import org.cgwarden.model.JobId;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Scheduler;

/** Finds the cgroups in which Slurm already keeps a job, from one of its processes. */
public final class SchedulerCgroups {
    private static final Pattern JOB = Pattern.compile("/job_([0-9]{1,18})(?=/|$)");

    private SchedulerCgroups() {}

    /** For each hierarchy, the directory {@code job_ID} that encloses the process. */
    public static CgroupPaths of(CgroupPaths process, Origin origin) {
        if (origin.scheduler() != Scheduler.SLURM) {
            return CgroupPaths.NONE;
        }
        String name = "job_" + origin.nativeId();
        Map<Controller, Path> found = new EnumMap<>(Controller.class);
        process.directories().forEach((controller, leaf) -> {
            for (Path directory = leaf; directory != null; directory = directory.getParent()) {
                // A user with a delegated cgroup could make one of that name, but not one that root owns.
                if (directory.endsWith(name) && belongsToRoot(directory)) {
                    found.put(controller, directory);
                }
            }
        });
        return new CgroupPaths(found);
    }

    /** The ids of the jobs after which the process's cgroups are named. */
    public static Set<JobId> jobsAt(CgroupPaths process) {
        return process.distinct().stream()
                .flatMap(leaf -> JOB.matcher(leaf.toString()).results())
                .map(found -> new JobId(found.group(1)))
                .collect(Collectors.toSet());
    }

    private static boolean belongsToRoot(Path directory) {
        try {
            return Files.getAttribute(directory, "unix:uid").equals(0);
        } catch (IOException gone) {
            return false;
        }
    }
}

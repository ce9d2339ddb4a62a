package org.cgwarden.cgroup;

import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.job.JobId;
import org.jspecify.annotations.Nullable;

/**
 * The cgroups that a scheduler has made for one job, found from the cgroups of a process. cgwarden never takes a
 * process out of them.
 *
 * @param system the scheduler's name, for messages
 * @param batchJob Slurm's or LSF's id for the job, or null if it is unknown
 * @param paths the job's directory in each hierarchy that has one
 */
public record BatchCgroup(String system, @Nullable JobId batchJob, CgroupPaths paths) {
    public static final String SLURM = "Slurm";
    public static final String LSF = "LSF";

    private static final Path USUAL_MOUNTS = Path.of("/sys/fs/cgroup");
    private static final Pattern NUMBERED = Pattern.compile("job_([0-9]{1,18})");
    private static final Pattern STEP = Pattern.compile("step_(?:[0-9]+|batch|extern|interactive)(?:\\+[0-9]+)?");
    private static final Pattern STEP_DAEMON = Pattern.compile("slurmstepd: \\[([0-9]{1,18})\\.");
    private static final Pattern SLOT = Pattern.compile(".*slot[0-9][0-9_]*@.+(?<!\\.service)");

    /** LSF names the cgroup with the job's number, its index in an array, and further numbers of LSF's own. */
    private static final Pattern LSF_JOB =
            Pattern.compile(".*/lsf/[^/]+/job\\.([0-9]{1,18}(?:\\[[0-9]{1,18}])?)(?:\\.[^/]*)?");

    /** A slice and a scope in it, such as {@code ocs-jobs.slice/ocs.12.scope}. The site chooses the first word. */
    private static final Pattern JOB_SCOPE = Pattern.compile("(.+)-jobs(?:-[0-9.]+)?\\.slice/\\1\\.[0-9].*\\.scope");

    /**
     * The cgroups of the pbs_cgroups hook. The site chooses the service's name. Beneath it comes "jobid" on v1, and
     * "jobs" on v2.
     */
    private static final Pattern PBS_JOB = Pattern.compile(".*\\.service/(?:jobid|jobs)/[0-9][^/]*");

    /**
     * Matches any directory with a job's number, anywhere beneath a directory named after a scheduler. The match is
     * loose because releases differ in the directories between the two, and in the text around the number. Examples:
     * {@code pbspro.slice/pbspro-12.head.slice}, {@code torque/12.head}, {@code UGE/12.1} and
     * {@code oar.slice/oar-u1000.slice/oar-u1000-j12.slice}.
     */
    private static final Pattern NUMBER_BENEATH_NAME = Pattern.compile(
            ".*?/(pbs|pbspro|torque|sge|SGE|UGE|AGE|oar)(?:[._-][^/]*)?/(?:.*/)?(?:[^/]*[._-]j?)?[0-9]+(?:[.\\[_-][^/]*)?(?<!\\.service)");

    /**
     * Finds the scheduler's job that a process is in. A cgroup that holds the agent too is ignored, because the agent's
     * own jobs lie beneath it.
     */
    public static Optional<BatchCgroup> around(CgroupPaths process, Supplier<CgroupPaths> agent) {
        return around(process, agent, BatchCgroup::isRoots);
    }

    static Optional<BatchCgroup> around(CgroupPaths process, Supplier<CgroupPaths> agent, Predicate<Path> isRoots) {
        Map<Controller, Path> found = new EnumMap<>(Controller.class);
        String system = null;
        for (Map.Entry<Controller, Path> place : process.directories().entrySet()) {
            Path leaf = place.getValue();
            for (int depth = firstSuspect(leaf);
                    depth <= leaf.getNameCount() && !found.containsKey(place.getKey());
                    depth++) {
                Path directory = Path.of("/").resolve(leaf.subpath(0, depth));
                if (CgroupName.parse(directory.toFile().getName()).isPresent()) {
                    // Look no deeper: a cgwarden job may have any id, and may give its nested cgroups any name.
                    break;
                }
                String owner = systemOf(
                        directory,
                        depth < leaf.getNameCount() ? leaf.getName(depth).toString() : "",
                        isRoots);
                if (owner != null
                        && agent.get()
                                .find(place.getKey())
                                .filter(own -> own.startsWith(directory))
                                .isEmpty()) {
                    found.put(place.getKey(), directory);
                    system = owner;
                }
            }
        }
        CgroupPaths paths = new CgroupPaths(found);
        return Optional.ofNullable(system)
                .map(name -> new BatchCgroup(name, jobOf(name, paths.distinct().get(0)), paths));
    }

    /** The depth of the first directory that could be a job's. */
    private static int firstSuspect(Path leaf) {
        return leaf.startsWith(USUAL_MOUNTS) ? USUAL_MOUNTS.getNameCount() + 1 : 2;
    }

    /** Whether the scheduler keeps its own processes in this cgroup too, mixed with the job's. */
    public static boolean isShared(Path job) {
        return LSF_JOB.matcher(job.toString()).matches();
    }

    private static @Nullable JobId jobOf(String system, Path directory) {
        Matcher lsf = LSF_JOB.matcher(directory.toString());
        return system.equals(SLURM) ? numberOf(directory) : lsf.matches() ? JobId.parse(lsf.group(1)) : null;
    }

    /**
     * The scheduler that made this directory, or null. The name alone proves nothing, because a user with a delegated
     * cgroup can make any name there. So root must own the directory or its parent.
     */
    private static @Nullable String systemOf(Path directory, String child, Predicate<Path> isRoots) {
        Path parent = Objects.requireNonNull(directory.getParent());
        String name = directory.toFile().getName();
        if (LSF_JOB.matcher(directory.toString()).matches()) {
            return isRoots.test(parent) ? LSF : null;
        }
        if (NUMBERED.matcher(name).matches() || STEP.matcher(child).matches()) {
            return isRoots.test(directory) ? SLURM : null;
        }
        if (SLOT.matcher(name).matches() || parent.endsWith("htcondor")) {
            return isRoots.test(parent) ? "HTCondor" : null;
        }
        if (PBS_JOB.matcher(directory.toString()).matches()) {
            return isRoots.test(parent) ? "OpenPBS" : null;
        }
        if (JOB_SCOPE.matcher(parent.toFile().getName() + "/" + name).matches()) {
            return isRoots.test(parent) ? "Open Cluster Scheduler" : null;
        }
        Matcher named = NUMBER_BENEATH_NAME.matcher(directory.toString());
        return named.matches() && isRoots.test(parent) ? systemCalled(named.group(1)) : null;
    }

    private static String systemCalled(String word) {
        return switch (word) {
            case "pbs", "pbspro" -> "OpenPBS";
            case "torque" -> "Torque";
            case "oar" -> "OAR";
            default -> "Grid Engine";
        };
    }

    /** The number of a Slurm job, from the directory's name or else from the command line of a step's slurmstepd. */
    private static @Nullable JobId numberOf(Path job) {
        Stream<Matcher> daemons = Stream.of(job)
                .flatMap(directory -> KernelFiles.subdirectories(directory).stream())
                .flatMap(step -> CgroupDirectories.members(List.of(step.resolve("slurm")), "cgroup.procs").stream())
                .map(daemon -> STEP_DAEMON.matcher(ProcessTable.title(daemon)));
        return Stream.concat(Stream.of(NUMBERED.matcher(job.toFile().getName())), daemons)
                .filter(Matcher::lookingAt)
                .findFirst()
                .map(number -> new JobId(number.group(1)))
                .orElse(null);
    }

    private static boolean isRoots(Path directory) {
        try {
            return Inode.of(directory).owner().isRoot();
        } catch (NoSuchFileException gone) {
            return false;
        } catch (IOException failed) {
            throw Refusal.ofNode("cannot look at " + FileFaults.withFile(failed) + ": try again", failed);
        }
    }
}

package org.cgwarden.scheduler.slurm;

import com.google.common.base.Strings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.StepWatch;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Inotify;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.scheduler.HookMarks;
import org.cgwarden.scheduler.Questions;
import org.cgwarden.tools.LogOnce;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Learns through inotify of the cgroups that Slurm makes on this node, and passes each event to the job's {@link
 * JobSteps}. Only the event thread may use this class.
 */
public final class SlurmCgroups implements StepWatch.Source, Inotify.Listener {
    /** A key of a job's context, present if Slurm keeps the job's tasks in cgroups that hold nothing else. */
    static final String FINDABLE = "findable";

    private static final Logger LOG = LoggerFactory.getLogger(SlurmCgroups.class);
    private static final int DEEPEST_SCOPE = 5;

    /**
     * The folders of Slurm's tree. On v2 the tree has no level for users. On v1 a step's own cgroup holds its tasks.
     */
    private static final Pattern TREE = Pattern.compile("/(?:(?<user>uid_[0-9]+)(?:/|$))?"
            + "(?:(?<job>job_[0-9]+|s[0-9A-Z]{13})(?:/step_(?<step>[^/]+)(?<tasks>/user(?:/task_special)?)?)?)?");

    private final EventLoop loop;
    private final Mounts mounts;
    private final MissedProlog missedProlog;
    private final boolean unified;
    private final LogOnce faults = new LogOnce(LOG);

    /** The latest attempt of each job, under each name that its cgroup may have. */
    private final Map<String, JobSteps> jobs = new HashMap<>();

    /** Each folder in which a slurmd keeps jobs, with the context of one of that slurmd's jobs. */
    private final Map<Path, Map<String, String>> roots = new HashMap<>();

    /** The jobs' cgroups that Slurm has made while the agent listened, and in which no step has begun. */
    private final Set<Path> unused = new HashSet<>();

    private @Nullable Inotify events;

    public SlurmCgroups(EventLoop loop, Mounts mounts, MissedProlog missedProlog) {
        this.loop = loop;
        this.mounts = mounts;
        this.missedProlog = missedProlog;
        unified = mounts.point(Controller.FREEZER).isEmpty();
    }

    /** Starts to listen if a job began before this agent did, because that job's next attempt may get no Prolog. */
    public SlurmCgroups resumed() {
        HookMarks.variablesOfAnyJob(Scheduler.SLURM)
                .filter(context -> context.containsKey(SlurmAdapter.NODE))
                .ifPresent(context -> loop.execute(() -> findRoots(context)));
        return this;
    }

    @Override
    public @Nullable StepWatch watch(JobFacts job, Runnable handler) {
        Map<String, String> context = Questions.context(job);
        if (!context.containsKey(FINDABLE)) {
            return null;
        }
        listen().drain();
        findRoots(context);
        JobSteps steps = new JobSteps(
                job,
                mounts,
                loop,
                listen()::drain,
                handler,
                closed -> jobs.values().removeIf(closed::equals));
        steps.names().forEach(name -> jobs.put(name, steps));
        // Slurm may have made the job's cgroups before its Prolog, or while no agent ran.
        listen().directories().stream()
                .filter(directory -> steps.names().contains(directory.toFile().getName()))
                .forEach(this::enter);
        return steps;
    }

    private void findRoots(Map<String, String> context) {
        String node = context.getOrDefault(SlurmAdapter.NODE, "");
        if (roots.entrySet().stream()
                .anyMatch(root -> node.equals(root.getValue().getOrDefault(SlurmAdapter.NODE, ""))
                        && (!unified || KernelFiles.mayExist(root.getKey())))) {
            return;
        }
        Path top =
                mounts.point(unified ? Controller.UNIFIED : Controller.FREEZER).orElseThrow();
        // Only a Slurm that is built for several slurmd on one host puts the node's name in.
        List<Path> found = unified
                ? scopesIn(top, Set.of("slurmstepd.scope", node + "_slurmstepd.scope"))
                : List.of(top.resolve("slurm"), top.resolve("slurm_" + node));
        if (!unified) {
            listen().watch(top, Inotify.MADE | Inotify.REMOVED);
        }
        found.forEach(root -> roots.put(root, context));
        found.forEach(this::enter);
    }

    /** Searches only root's cgroups, because a user can make a scope of any name in a cgroup of their own. */
    private static List<Path> scopesIn(Path top, Set<String> names) {
        List<Path> level = List.of(top);
        for (int depth = 0; depth < DEEPEST_SCOPE; depth++) {
            level = level.stream()
                    .flatMap(parent -> KernelFiles.subdirectories(parent).stream())
                    .filter(SlurmCgroups::isRoots)
                    .toList();
            List<Path> scopes = level.stream()
                    .filter(path -> names.contains(path.toFile().getName()))
                    .toList();
            if (!scopes.isEmpty()) {
                return scopes;
            }
        }
        return List.of();
    }

    private static boolean isRoots(Path directory) {
        try {
            return Inode.of(directory).owner().isRoot();
        } catch (IOException gone) {
            return false;
        }
    }

    /** A folder of Slurm's tree. The user, the job and the step are null for a folder above that level. */
    private record Place(
            Path root,
            @Nullable String user,
            @Nullable String job,
            @Nullable String step,
            boolean belowStep) {
        Path jobDirectory() {
            return root.resolve(Strings.nullToEmpty(user)).resolve(Objects.requireNonNull(job));
        }
    }

    private @Nullable Place placeOf(Path path) {
        for (Path root : roots.keySet()) {
            Matcher parts = TREE.matcher(path.startsWith(root) ? "/" + root.relativize(path) : "");
            if (parts.matches()) {
                return new Place(
                        root,
                        parts.group("user"),
                        parts.group("job"),
                        parts.group("step"),
                        parts.group("tasks") != null);
            }
        }
        return null;
    }

    @Override
    public void heard(int what, Path path) {
        if (what == Inotify.MADE) {
            enter(path, true);
        } else if (what == Inotify.REMOVED) {
            leave(path);
        } else if (path.endsWith("cgroup.procs") || path.endsWith("tasks") || path.endsWith("cgroup.events")) {
            Place place = placeOf(Objects.requireNonNull(path.getParent()));
            if (place != null && place.step != null && jobs.containsKey(place.job)) {
                stir(jobs.get(place.job), place.step);
            }
        }
    }

    /** An error in one job must not make the other jobs miss the events that follow. */
    private void stir(JobSteps job, String step) {
        try {
            job.stirred(step);
        } catch (SystemError failed) {
            faults.error(JobSteps.class, "{}", failed.getMessage());
            job.doubt();
        }
    }

    /** Watches a folder and then lists it, so that nothing made in it is missed. */
    private void enter(Path directory) {
        enter(directory, false);
    }

    private void enter(Path directory, boolean isNew) {
        Place place = placeOf(directory);
        if (place == null) {
            return;
        }
        JobSteps job = jobs.get(place.job);
        boolean holdsTasks = unified ? place.belowStep : place.step != null;
        try {
            boolean exists =
                    listen().watch(directory, Inotify.MADE | Inotify.REMOVED | (holdsTasks ? Inotify.WRITTEN : 0));
            if (job != null) {
                job.made(place.jobDirectory(), place.root, place.step, holdsTasks);
            } else if (place.job == null && place.user != null && !exists) {
                doubt(other -> other.isOwnedBy(Objects.requireNonNull(place.user)));
            }
            noteFirstStep(place, isNew);
            KernelFiles.subdirectories(directory).forEach(child -> enter(child, isNew));
        } catch (SystemError failed) {
            faults.error(Inotify.class, "{}; Slurm's jobs may go unwatched", failed.getMessage());
            doubt(other -> job == null || other.equals(job));
        }
    }

    /**
     * Detects a job that got no Prolog. Slurm makes the step extern before the Prolog, and every other step after it.
     */
    private void noteFirstStep(Place place, boolean isNew) {
        if (place.step == null) {
            if (isNew && place.job != null) {
                unused.add(place.jobDirectory());
            }
        } else if (!place.step.equals(JobSteps.EXTERN) && unused.remove(place.jobDirectory())) {
            JobSteps job = jobs.get(place.job);
            if (job == null || !job.isThisAttempt()) {
                missedProlog.makeUpFor(place.jobDirectory(), Objects.requireNonNull(roots.get(place.root)));
            }
        }
    }

    private void leave(Path directory) {
        Place place = placeOf(directory);
        if (place == null) {
            return;
        }
        listen().forget(directory);
        unused.remove(directory);
        JobSteps job = jobs.get(place.job);
        if (job != null && !place.belowStep) {
            job.removed(place.step);
        }
        // The event may be old, and a new folder may have taken the name since.
        if (KernelFiles.mayExist(directory)) {
            enter(directory);
        }
    }

    private void doubt(Predicate<JobSteps> affected) {
        Set.copyOf(jobs.values()).stream().filter(affected).forEach(JobSteps::doubt);
    }

    @Override
    public void overflowed() {
        doubt(any -> true);
        listen().directories().stream()
                .filter(directory -> !KernelFiles.mayExist(directory))
                .forEach(this::leave);
        roots.keySet().forEach(this::enter);
    }

    private Inotify listen() {
        events = events == null ? new Inotify(loop, this) : events;
        return events;
    }
}

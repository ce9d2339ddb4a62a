package org.cgwarden.scheduler.slurm;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.cgwarden.cgroup.CgroupDirectories;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.StepTally;
import org.cgwarden.cgroup.StepWatch;
import org.cgwarden.cgroup.WatchedCounters;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.JoinOptions;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.process.PinnedProcess;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.observe.Snapshot;
import org.cgwarden.scheduler.HookMarks;
import org.cgwarden.scheduler.Questions;
import org.jspecify.annotations.Nullable;

/** The steps of one attempt of a Slurm job on this node. {@link SlurmCgroups} passes on the kernel's events. */
final class JobSteps implements StepWatch {
    /** The step that holds an allocation open with one sleeping process, and takes in logins. */
    static final String EXTERN = "extern";

    private static final Set<String> WANTED = Sets.union(JoinOptions.VARIABLES, Set.of(SlurmAdapter.JOB));
    private static final Set<String> FIRST_STEPS = Set.of("batch", EXTERN, "interactive", "0");

    /** A task usually executes its program a few milliseconds after Slurm has put the task in its cgroups. */
    private static final int WAITS_FOR_PROGRAM = 6;

    private static final long WAIT_NANOS = 1_000_000;
    private static final long BRIEF_MILLIS = 1000;

    private final JobFacts job;
    private final Mounts mounts;
    private final EventLoop loop;
    private final Runnable drain;
    private final Runnable handler;
    private final Consumer<JobSteps> onClose;
    private final StepTally tally = new StepTally();
    private final Set<String> hadTasks = ConcurrentHashMap.newKeySet();

    /** The steps whose programs the agent has seen, with the options from each program's variables. */
    private final Map<String, JoinOptions> begun = new ConcurrentHashMap<>();

    private final AtomicBoolean awaitsLook = new AtomicBoolean();
    private volatile @Nullable Folder folder;
    private volatile int mostHierarchies;
    private volatile boolean closed;
    private boolean heardOfAStep;
    private boolean telling;
    private boolean barred;
    private Runnable forgetExits = () -> {};

    /** The job's cgroup in the hierarchy that inotify watches, and slurmd's folder above it. */
    private record Folder(Path path, Path root) {}

    JobSteps(
            JobFacts job, Mounts mounts, EventLoop loop, Runnable drain, Runnable handler, Consumer<JobSteps> onClose) {
        this.job = job;
        this.mounts = mounts;
        this.loop = loop;
        this.drain = drain;
        this.handler = handler;
        this.onClose = onClose;
    }

    /** The names that the job's cgroup may have. */
    List<String> names() {
        return Stream.concat(
                        Stream.of("job_" + Objects.requireNonNull(job.origin()).nativeId()),
                        Stream.ofNullable(Questions.context(job).get(SlurmAdapter.SLUID)))
                .toList();
    }

    boolean isOwnedBy(String usersFolder) {
        return usersFolder.equals("uid_" + job.uid());
    }

    /**
     * Slurm has made a cgroup of the job's. {@code step} is null for the job's own cgroup. A cgroup that {@code
     * holdsTasks} may already have tasks in it.
     */
    void made(Path directory, Path root, @Nullable String step, boolean holdsTasks) {
        folder = new Folder(directory, root);
        if (step != null && !tally.steps().contains(step)) {
            heardOfAStep = true;
            tally.began(step);
        }
        if (step != null && holdsTasks && !tasksOf(directory, step).isEmpty()) {
            stirred(step);
        }
    }

    /** A step's tasks have changed. If the job has been killed, the new tasks are killed too. */
    void stirred(String step) {
        hadTasks.add(step);
        Folder at = folder;
        if (barred && at != null && !step.equals(EXTERN) && isThisAttempt()) {
            CgroupDirectories.signal(() -> tasksOf(at.path, step), Signal.KILL);
        }
        // Slurm adds a step's tasks one by one. A single look covers every task that was added before it.
        if (!awaitsLook.getAndSet(true)) {
            tally.stirred();
            tell();
        }
    }

    void removed(@Nullable String step) {
        if (step == null) {
            tally.gone(!heardOfAStep);
            heardOfAStep = false;
            mostHierarchies = 0;
            folder = null;
        } else {
            tally.removed(step);
            hadTasks.remove(step);
            begun.remove(step);
        }
        tell();
    }

    /** Some inotify events may have been lost. No figure is lost if the job's cgroup has existed all along. */
    void doubt() {
        if (folder == null) {
            tally.gone(true);
        }
        tally.stirred();
        tell();
    }

    /** Calls the handler later, and once for many events, because the lifecycle may be reading the events just now. */
    private void tell() {
        if (!telling) {
            telling = true;
            loop.execute(() -> {
                telling = false;
                if (!closed) {
                    handler.run();
                }
            });
        }
    }

    @Override
    public Snapshot.Steps read(boolean withFirst) {
        drain.run();
        return tally.read(withFirst && !Collections.disjoint(tally.steps(), FIRST_STEPS) && isThisAttempt());
    }

    /**
     * Whether the job's cgroup belongs to this attempt. The next attempt's cgroup has the same name, but by then the
     * Epilog has removed this attempt's mark.
     */
    boolean isThisAttempt() {
        return HookMarks.variables(
                        Scheduler.SLURM, Objects.requireNonNull(job.origin()).nativeId())
                .map(marked -> marked.getOrDefault(SlurmAdapter.RESTARTS, String.valueOf(job.attempt())))
                .filter(String.valueOf(job.attempt())::equals)
                .isPresent();
    }

    @Override
    public void ended(@Nullable String step) {
        drain.run();
        // A part of a heterogeneous step is named as in 0+1.
        tally.steps().stream()
                .filter(name -> step == null ? !name.equals(EXTERN) : (name + "+").startsWith(step + "+"))
                .forEach(name -> {
                    if (!begun.containsKey(name) && !tally.isOver(name)) {
                        tally.stirred();
                    }
                    tally.over(name);
                });
    }

    @Override
    public void bar(boolean on) {
        barred = on;
    }

    @Override
    public Event.StepsFound inspect() {
        awaitsLook.set(false);
        Folder at = folder;
        if (at == null || !isThisAttempt()) {
            return Event.StepsFound.NONE;
        }
        Map<String, Set<Pid>> tasks = lookInto(at.path);
        for (int left = WAITS_FOR_PROGRAM; left > 0 && isStarting(tasks); left--) {
            LockSupport.parkNanos(WAIT_NANOS);
            tasks = lookInto(at.path);
        }
        watchForTheEnd(tasks);
        CgroupPaths named = inEveryHierarchy(at);
        CgroupPaths made = named.only(controller -> KernelFiles.mayExist(named.of(controller)));
        // Slurm writes its limits before it adds a task, and makes the remaining cgroups before the task runs.
        boolean whole = !begun.isEmpty()
                || tasks.keySet().stream().anyMatch(tally::isOver)
                || (!hadTasks.isEmpty() && made.equals(named));
        // Slurm removes the cgroups one hierarchy at a time, so the remaining cgroups must not pass for a new set.
        whole &= made.directories().size() >= mostHierarchies;
        mostHierarchies = Math.max(mostHierarchies, made.directories().size());
        return new Event.StepsFound(
                whole ? made : CgroupPaths.NONE,
                WatchedCounters.generationOf(made),
                begun.values().stream().reduce(JoinOptions.NONE, JoinOptions::and),
                isStarting(tasks),
                wasMissed(at.path));
    }

    /** Notes which steps are over and which have begun their programs. Returns each step's working processes. */
    private Map<String, Set<Pid>> lookInto(Path directory) {
        Map<String, Set<Pid>> tasks = new HashMap<>();
        for (String step : tally.steps()) {
            boolean filled = hadTasks.contains(step);
            Set<Pid> members = tasksOf(directory, step);
            Set<Pid> working = step.equals(EXTERN) ? ImmutableSet.copyOf(Iterables.skip(members, 1)) : members;
            tasks.put(step, working);
            if (working.isEmpty() && filled) {
                tally.over(step);
            } else if (step.equals(EXTERN)) {
                tally.began(step);
            } else if (!begun.containsKey(step)) {
                working.stream()
                        .limit(2)
                        .filter(pid -> !ProcessTable.name(pid).equals("slurmstepd"))
                        .flatMap(pid -> wishesOf(pid).stream())
                        .findFirst()
                        .ifPresent(options -> begun.put(step, options));
            }
        }
        return tasks;
    }

    /**
     * The options in a process's variables. Empty if the process is in the middle of exec, or has ended: the kernel
     * then shows neither a command line nor variables.
     */
    private static Optional<JoinOptions> wishesOf(Pid process) {
        for (int tries = 0; tries < 2; tries++) {
            String title = ProcessTable.title(process);
            Map<String, String> variables = ProcessTable.variables(process, WANTED);
            if (!variables.isEmpty()) {
                return Optional.of(JoinOptions.of(variables));
            }
            if (title.isEmpty() || !title.equals(ProcessTable.title(process))) {
                return Optional.empty();
            }
        }
        // The process has cleared its variables, as env -i does. They may have asked to outlive an OOM kill, so the job
        // is spared.
        return Optional.of(new JoinOptions(OnOom.PROCESS, null, null));
    }

    private boolean isStarting(Map<String, Set<Pid>> tasks) {
        return tasks.entrySet().stream()
                .anyMatch(step -> !step.getValue().isEmpty()
                        && !step.getKey().equals(EXTERN)
                        && !begun.containsKey(step.getKey()));
    }

    /** Whether a step has ended that lasted long enough to do work, although the agent never saw its program. */
    private boolean wasMissed(Path directory) {
        return tally.steps().stream()
                .filter(step -> !step.equals(EXTERN) && tally.isOver(step) && !begun.containsKey(step))
                .map(step -> directory.resolve("step_" + step).toFile().lastModified())
                .anyMatch(madeAt -> madeAt != 0 && System.currentTimeMillis() - madeAt > BRIEF_MILLIS);
    }

    private Set<Pid> tasksOf(Path directory, String step) {
        Path cgroup = directory.resolve("step_" + step);
        return CgroupDirectories.members(
                isUnified() ? KernelFiles.tree(cgroup.resolve("user")) : List.of(cgroup), "cgroup.procs");
    }

    private boolean isUnified() {
        return mounts.point(Controller.FREEZER).isEmpty();
    }

    /** The job's cgroup lies at the same place beneath Slurm's folder in each hierarchy that Slurm uses. */
    private CgroupPaths inEveryHierarchy(Folder at) {
        Map<Controller, Path> paths = new EnumMap<>(Controller.class);
        for (Controller controller : Controller.values()) {
            if (isUnified()) {
                paths.put(controller, at.path);
            } else {
                mounts.point(controller)
                        .map(top -> top.resolve(at.root.toFile().getName()))
                        .filter(KernelFiles::mayExist)
                        .ifPresent(root -> paths.put(controller, root.resolve(at.root.relativize(at.path))));
            }
        }
        return new CgroupPaths(paths);
    }

    /** Without a TaskEpilog, the exit of a step's process is the earliest sign of the step's end. */
    private synchronized void watchForTheEnd(Map<String, Set<Pid>> tasks) {
        forgetExits.run();
        boolean hasHook = !Questions.context(job).containsKey(Origin.NO_LAST_HOOK);
        List<Runnable> undoing = new ArrayList<>();
        forgetExits = () -> undoing.forEach(Runnable::run);
        tasks.forEach((step, working) -> {
            if (!closed && !working.isEmpty() && (!hasHook || step.equals(EXTERN))) {
                Runnable exited = () -> {
                    tally.stirred();
                    tell();
                };
                PinnedProcess.of(working.iterator().next())
                        .ifPresentOrElse(
                                process -> process.exitNotice().ifPresent(notice -> {
                                    undoing.add(notice::close);
                                    undoing.add(0, loop.watch(notice, Fd.READABLE | Fd.ONCE, exited)::cancel);
                                }),
                                () -> loop.execute(exited));
            }
        });
    }

    @Override
    public synchronized void close() {
        closed = true;
        forgetExits.run();
        onClose.accept(this);
    }
}

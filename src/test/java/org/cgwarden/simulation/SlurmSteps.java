package org.cgwarden.simulation;

import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.JoinOptions;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.jspecify.annotations.Nullable;

/**
 * The steps of a watched job, with or without a hook before and after each task. A hook that is not answered gives up.
 */
final class SlurmSteps {
    private final Simulation node;
    private final World world;
    private final Trial trial;
    private final WatchedCgroup cgroup;

    /** A batch script is a step that outlasts the others. An allocation has none, and so no cgroups between steps. */
    private final boolean hasScript;

    private int toStart;
    private int started;
    private int running;
    private @Nullable ModelProcess script;

    SlurmSteps(Simulation node, Trial trial) {
        this.node = node;
        this.trial = trial;
        world = node.world;
        cgroup = (WatchedCgroup) trial.cgroup;
        hasScript = world.chance(0.5);
        toStart = 1 + world.dice.nextInt(4);
    }

    void begin() {
        if (hasScript) {
            script = startTask(false, task -> next());
        } else {
            next();
        }
    }

    private void next() {
        trial.later(0, world.chance(0.2) ? 14_000 : 300, () -> {
            if (toStart > 0 && !trial.epilogSent && (script == null || script.alive)) {
                toStart--;
                boolean tighter = world.chance(0.3);
                startTask(tighter, task -> work(task, tighter));
                if (world.chance(0.2)) {
                    next();
                }
            } else {
                toStart = 0;
                endIfIdle();
            }
        });
    }

    private ModelProcess startTask(boolean tighter, Consumer<ModelProcess> program) {
        running++;
        String step = Integer.toString(started++);
        ModelProcess task = node.kernel.spawn();
        task.part = cgroup.makeStep(step, tighter);
        task.moveTo(cgroup);
        cgroup.heard(watch -> watch.stirred(step));
        trial.child = script == null ? task : script;
        trial.began |= !trial.hasFirstHook;
        task.onExit.add(() -> {
            cgroup.heard(watch -> watch.stirred(step));
            // Its first hook has died with it.
            trial.hookGaveUp |= !trial.findable && !cgroup.programs.contains(task);
            trial.later(0, 2, () -> finishTask(task, step));
        });
        if (!trial.hasFirstHook) {
            trial.later(0, world.chance(0.1) ? 3000 : 5, () -> run(task, program, true));
            return task;
        }
        Event.Join join = new Event.Join(null, cgroup.paths, null, JoinOptions.NONE, task.identity);
        node.socket.<Optional<JobRecord>>ask(
                "attach " + trial.id,
                (requests, call) -> {
                    trial.joinServedAt = world.now();
                    // The agent finds the cgroups by the process, and asks the hook for its variables.
                    if (!task.alive || !call.isWaiting()) {
                        throw Refusal.ofRequest("there is no such process");
                    }
                    return requests.join(trial.key, join, (into, job) -> {
                        world.call();
                        cgroup.attached.add(task);
                    });
                },
                answer -> {
                    if (answer.filter(JobRecord::wasKilled).isPresent()) {
                        task.exit(137 << 8);
                    } else {
                        run(
                                task,
                                program,
                                answer.filter(job -> job.verdict() == null).isPresent());
                    }
                },
                () -> run(task, program, false));
        return task;
    }

    private void run(ModelProcess task, Consumer<ModelProcess> program, boolean joined) {
        trial.hookGaveUp |= !joined;
        trial.began = true;
        cgroup.programs.add(task);
        trial.later(70_000, 71_000, () -> task.exit(15));
        program.accept(task);
    }

    private void work(ModelProcess task, boolean tighter) {
        world.note("%s runs a step%s", trial.id, tighter ? " with a limit of its own" : "");
        cgroup.peakedAtLimit |= world.chance(0.4);
        boolean hog = trial.program == Trial.Program.HOLDS_A_HOG || trial.program == Trial.Program.HIDES_A_HOG;
        if (tighter ? world.chance(0.6) : hog) {
            trial.later(1, 2000, () -> {
                if (task.alive) {
                    cgroup.runOut(tighter ? null : Reason.MEMORY_LIMIT, task);
                }
            });
        } else if (trial.program == Trial.Program.BURNS || trial.program == Trial.Program.COMPUTES) {
            task.burn();
        }
        int status = world.dice.nextInt(3) << 8;
        trial.later(1, trial.program == Trial.Program.OVERSLEEPS ? 12_000 : 3000, () -> task.exit(status));
    }

    private void finishTask(ModelProcess task, String step) {
        if (task.equals(script)) {
            List.copyOf(cgroup.members).forEach(other -> other.exit(ModelProcess.SIGKILL));
        }
        Runnable remove = () -> trial.later(1, 30, () -> {
            cgroup.removeStep(step);
            running--;
            next();
        });
        if (!trial.hasLastHook) {
            remove.run();
            return;
        }
        node.socket.<Optional<JobRecord>>ask(
                "summary " + trial.id,
                (requests, call) -> requests.taskEnded(trial.key, step, JoinOptions.NONE),
                answer -> remove.run(),
                () -> {
                    trial.hookGaveUp = true;
                    remove.run();
                });
    }

    private void endIfIdle() {
        if (running == 0) {
            trial.leave();
        } else if (running == 1 && script != null) {
            script.exit(world.dice.nextInt(3) << 8);
        }
    }
}

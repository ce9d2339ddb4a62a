package org.cgwarden.simulation;

import java.util.Objects;
import java.util.Optional;
import org.cgwarden.lifecycle.CommandExit;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.lifecycle.LauncherReply;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.observe.Snapshot;

/** What owners, admins and schedulers do to a running job. */
final class Meddling {
    private final Simulation node;
    private final World world;
    private final Trial trial;

    Meddling(Simulation node, Trial trial) {
        this.node = node;
        this.trial = trial;
        world = node.world;
    }

    void begin() {
        JobKey job = Objects.requireNonNull(trial.key);
        switch (world.dice.nextInt(8)) {
            case 0 -> {
                trial.killAsked = true;
                tell("kill", new Event.Stop(Verdict.of(Reason.KILLED)));
            }
            case 1 -> {
                trial.releaseAsked = true;
                tell("release", new Event.Stop(Verdict.of(Reason.RELEASED)));
            }
            case 2 -> Optional.ofNullable(trial.launcher).ifPresent(process -> process.exit(ModelProcess.SIGKILL));
            case 3 -> {
                if (!trial.isRun && !trial.watched) {
                    trial.epilog();
                }
            }
            case 4 -> {
                trial.extended = true;
                node.socket.<Optional<JobRecord>>ask(
                        "update " + trial.id,
                        (requests, call) -> requests.update(
                                job,
                                LimitValues.NONE,
                                held -> trial.limits(true)
                                        .withMemory(held.limits().memory())),
                        updated -> trial.extensionGranted = updated.isPresent(),
                        () -> {});
            }
            case 5 -> {
                Event.Exited forged = new Event.Exited(
                        world.chance(0.5) ? trial.request : new RequestId("f".repeat(16)),
                        new Pid(7),
                        CommandExit.ofWaitStatus(77 << 8, true, Span.ZERO),
                        (used, limit) -> false);
                node.socket.<Optional<LauncherReply>>ask(
                        "forged report " + trial.id,
                        (requests, call) -> requests.exited(job, forged),
                        answer -> {},
                        () -> {});
            }
            case 6 -> changeMemoryLimit(1 + world.dice.nextInt(20));
            default -> tell("status", new Event.Look(Snapshot.Part.COUNTERS));
        }
    }

    private void changeMemoryLimit(int times) {
        if (times > 0 && !trial.watched && !trial.audited) {
            trial.cgroup.changedFromOutside = true;
            trial.cgroup.memory = Trial.MEMORY.plus(Size.mebibytes(times));
            tell("status", new Event.Look(Snapshot.Part.COUNTERS));
            trial.later(0, 200, () -> changeMemoryLimit(times - 1));
        }
    }

    private void tell(String name, Event event) {
        node.socket.<Optional<JobRecord>>ask(
                name + " " + trial.id,
                (requests, call) -> requests.tell(Objects.requireNonNull(trial.key), event),
                answer -> trial.released |= answer.map(JobRecord::verdict)
                        .filter(verdict -> verdict.reason() == Reason.RELEASED)
                        .isPresent(),
                () -> {});
    }
}

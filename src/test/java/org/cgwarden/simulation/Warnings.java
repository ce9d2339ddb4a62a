package org.cgwarden.simulation;

import com.google.common.collect.Comparators;
import java.util.List;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Recipients;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.EarlySignal;
import org.cgwarden.model.job.OnOom;
import org.jspecify.annotations.Nullable;

/**
 * What one job gets before a limit ends it: its owner's signal, and a grace. It checks that each comes only when it is
 * due.
 */
final class Warnings {
    private static final Span WRAPPERS_GRACE = Span.seconds(30);

    final Span killWait;
    final boolean workflow;
    final @Nullable EarlySignal own;
    private final Simulation node;
    private final World world;
    private final Trial trial;
    private boolean signalled;
    private boolean signalledInCalm;

    /** When the job got SIGTERM. */
    Span terminatedAt = Span.UNLIMITED;

    Warnings(Simulation node, Trial trial) {
        this.node = node;
        this.trial = trial;
        world = node.world;
        killWait = trial.scheduled && world.chance(0.4) ? Span.seconds(1 + world.dice.nextInt(3)) : Span.ZERO;
        workflow = trial.onOom == OnOom.JOB && world.chance(0.15);
        own = world.chance(0.2)
                ? new EarlySignal(Signal.USR1, world.millis(100, 3000), Span.UNLIMITED, Recipients.CATCHERS)
                : null;
    }

    /** The longest that the job may go on after it has reached a limit. */
    Span grace() {
        return workflow ? WRAPPERS_GRACE : killWait;
    }

    void take(Signal signal) {
        world.note("%s gets %s", trial.id, signal);
        if (signal == Signal.TERM) {
            new Checks(node).beforeKill(trial, trial.cgroup);
            terminatedAt = Comparators.min(terminatedAt, world.now());
            int status = world.oneOf(List.of(0, Signal.TERM.number(), -1));
            trial.cgroup.visible().stream()
                    .filter(any -> status >= 0)
                    .forEach(process -> trial.later(0, 1500, () -> process.exit(status)));
        } else if (signal == Signal.USR1) {
            boolean due = isDue(1) || (trial.extended && isDue(2));
            world.check(
                    due && !trial.audited && (!signalledInCalm || trial.extended),
                    Checks.NO_KILL_WITHOUT_CAUSE,
                    () -> trial.id + " got its warning");
            signalled = true;
            signalledInCalm = world.isCalm() && !node.disk.isReadOnly();
        }
    }

    /** Under the job's limits times that factor. */
    private boolean isDue(int factor) {
        return own != null
                && (!own.dueAt(trial.cpuLimit.times(factor)).exceeds(trial.cgroup.used())
                        || !trial.startedAt
                                .plus(own.dueAt(trial.wallLimit.times(factor)))
                                .exceeds(world.now()));
    }

    /** Whether a job that nothing has disturbed is a second past its owner's signal, and has had none. */
    boolean isOverdue() {
        return own != null
                && !world.isTroubled()
                && !signalled
                && !trial.extended
                && trial.pauses.allowed().equals(Span.ZERO)
                && trial.cgroup.used().exceeds(own.dueAt(trial.cpuLimit).plus(Span.seconds(1)));
    }
}

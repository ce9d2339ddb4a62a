package org.cgwarden.simulation;

import com.google.common.base.Throwables;
import com.google.common.collect.Comparators;
import java.io.IOException;
import java.time.Instant;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.lifecycle.Event;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.state.JobStateStore;
import org.cgwarden.supervisor.CpuLedger;
import org.cgwarden.supervisor.EffectRunner;
import org.cgwarden.supervisor.JobTable;
import org.cgwarden.supervisor.NodeName;
import org.cgwarden.supervisor.Platform;
import org.cgwarden.supervisor.Platform.Pool;
import org.cgwarden.supervisor.Recovery;
import org.cgwarden.supervisor.Requests;
import org.cgwarden.supervisor.Supervisor;

/** One life of the agent: the real supervisor and lifecycle, on the model's clock and threads. */
final class ModelAgent implements Platform {
    private static final Settings SETTINGS = abandoningAfter(Span.seconds(30));

    final JobTable table = new JobTable();
    final CpuLedger cpus;
    final Supervisor supervisor;
    final Requests requests;
    final Recovery recovery;
    private final World world;
    private final ModelKernel kernel;
    private final Map<Pool, Span> busyUntil = new EnumMap<>(Pool.class);
    private final Map<JobKey, Long> overdueSaves = new HashMap<>();

    /** A future may swallow the crash that unwinds a call, but nothing that follows may reach the next agent's time. */
    boolean dead;

    ModelAgent(World world, ModelKernel kernel, ModelDisk disk, Simulation scheduler) {
        this.world = world;
        this.kernel = kernel;
        cpus = new CpuLedger(kernel, table);
        JobStateStore store = new JobStateStore(disk);
        EffectRunner effects = new EffectRunner(this, kernel, store, disk, any -> scheduler);
        supervisor = new Supervisor(this, kernel, scheduler::watchSteps, table, cpus, effects, () -> SETTINGS);
        requests = new Requests(this, kernel, table, cpus, supervisor);
        recovery = new Recovery(this, kernel, store, supervisor, () -> SETTINGS, new NodeName("node"));
    }

    /** A caller is being answered, or the agent is dying. Notes the changes for whose saves it no longer waits. */
    void noteOverdueSaves() {
        table.jobs()
                .filter(job -> job.saved() < job.revision() && job.hasTriedToSave(job.revision()))
                .forEach(job -> overdueSaves.put(job.facts().key(), job.revision()));
    }

    /** The jobs with a change that neither place took in time, and that neither has taken since. */
    Stream<JobKey> unsaved() {
        noteOverdueSaves();
        return table.jobs()
                .filter(job ->
                        job.saved() < overdueSaves.getOrDefault(job.facts().key(), 0L))
                .map(job -> job.facts().key());
    }

    private static Settings abandoningAfter(Span patience) {
        Settings usual = Settings.builtIn();
        Settings.Agent agent = usual.agent();
        return new Settings(
                new Settings.Agent(
                        agent.stateDir(), agent.logDir(), null, patience, null, agent.logMaxSize(), agent.role()),
                usual.cores(),
                usual.gpus(),
                usual.memory(),
                usual.idle(),
                usual.access(),
                usual.environment(),
                usual.history(),
                usual.metrics(),
                usual.hooks(),
                usual.schedulers(),
                usual.policy());
    }

    @Override
    public Span now() {
        return world.now();
    }

    @Override
    public Instant date() {
        return Instant.EPOCH.plusNanos(now().nanos());
    }

    @Override
    public void reportBug(RuntimeException bug) {
        world.check(bug instanceof SystemError, "no bug", () -> Throwables.getStackTraceAsString(bug));
    }

    @Override
    public Timer timer(Runnable task) {
        long[] setting = {0};
        return delay -> {
            long thisSetting = ++setting[0];
            if (!delay.isUnlimited() && !dead) {
                // Time passes with every turn of the loop, so that a busy one shows.
                world.inAgent(delay.plus(new Span(20_000)), () -> {
                    if (setting[0] == thisSetting) {
                        kernel.stepFails = world.faulty(world.bugs);
                        task.run();
                        kernel.stepFails = false;
                    }
                });
            }
        };
    }

    @Override
    public <T> void offload(Pool pool, Callable<T> work, Consumer<T> done, Consumer<RuntimeException> failed) {
        if (dead) {
            return;
        }
        Span begins = now().plus(world.workerDelay());
        if (pool == Pool.HISTORY || pool == Pool.LOGS) {
            begins = busyUntil.merge(pool, begins, Comparators::max);
        }
        world.inAgent(begins.minus(now()), () -> {
            try {
                T result = work.call();
                world.inAgent(world.millis(0, 1), () -> {
                    world.note("  %s", result instanceof Event.Done ? result : pool);
                    done.accept(result);
                });
            } catch (IOException | SystemError | Refusal failure) {
                world.note("  work in %s fails: %s", pool, failure.getMessage());
                world.inAgent(
                        world.millis(0, 1),
                        () -> failed.accept(
                                failure instanceof RuntimeException plain ? plain : new CompletionException(failure)));
            } catch (Exception bug) {
                throw new IllegalStateException(bug);
            }
        });
    }
}

package org.cgwarden.scheduler;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Scheduler;

/** The adapters, one a scheduler. */
@Singleton
public final class Schedulers {
    private static final int STEP_GRACE_SECONDS = 3;

    private final SchedulerAdapter slurm;
    private final SchedulerAdapter gridEngine;
    private final SchedulerAdapter lsf;

    @Inject
    public Schedulers(Provider<Settings> settings) {
        Supplier<Settings.Schedulers> current = () -> settings.get().schedulers();
        Client.Runner runner = (command, environment) ->
                Client.run(command, environment, current.get().timeout());
        slurm = new SlurmAdapter(
                current,
                runner,
                step -> CompletableFuture.delayedExecutor(STEP_GRACE_SECONDS, TimeUnit.SECONDS)
                        .execute(step));
        gridEngine = new GridEngineAdapter(current, runner);
        lsf = new LsfAdapter(current, runner, Path.of("/proc/sys/kernel/hostname"));
    }

    public SchedulerAdapter of(Scheduler scheduler) {
        return switch (scheduler) {
            case SLURM -> slurm;
            case GRIDENGINE -> gridEngine;
            case LSF -> lsf;
        };
    }
}

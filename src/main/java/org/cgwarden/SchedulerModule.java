package org.cgwarden;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Scheduler;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.SchedulerAdapter;
import org.cgwarden.scheduler.Schedulers;
import org.cgwarden.scheduler.gridengine.GridEngineAdapter;
import org.cgwarden.scheduler.lsf.LsfAdapter;
import org.cgwarden.scheduler.slurm.SlurmAdapter;

/** Binds each scheduler to its adapter. */
final class SchedulerModule extends AbstractModule {
    private static final int STEP_GRACE_SECONDS = 3;

    @Provides
    @Singleton
    static Schedulers schedulers(Provider<Settings> settings) {
        Supplier<Settings.Schedulers> current = () -> settings.get().schedulers();
        Client.Runner runner = (command, environment) ->
                Client.run(command, environment, current.get().timeout());
        Executor afterGrace = step -> CompletableFuture.delayedExecutor(STEP_GRACE_SECONDS, TimeUnit.SECONDS)
                .execute(step);
        Map<Scheduler, SchedulerAdapter> adapters = Map.of(
                Scheduler.SLURM, new SlurmAdapter(current, runner, afterGrace),
                Scheduler.GRIDENGINE, new GridEngineAdapter(current, runner),
                Scheduler.LSF, new LsfAdapter(current, runner, Path.of("/proc/sys/kernel/hostname")));
        return scheduler -> Objects.requireNonNull(adapters.get(scheduler), scheduler.word());
    }
}

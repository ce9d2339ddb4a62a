package org.cgwarden;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import org.cgwarden.cli.query.LiveJobs;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.Settings;
import org.cgwarden.config.SettingsLoader;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.JobId;
import org.cgwarden.model.JobRecord;

/** A JVM that runs one command with no agent. */
final class ReaderModule extends AbstractModule {
    @Override
    protected void configure() {
        install(new SchedulerModule());
    }

    @Provides
    @Singleton
    static Settings settings(ConfigFile file) {
        return SettingsLoader.load(file).settings();
    }

    @Provides
    static LiveJobs liveJobs() {
        return new LiveJobs() {
            @Override
            public List<JobRecord> running() {
                return List.of();
            }

            @Override
            public Optional<JobRecord> find(JobId id) {
                return Optional.empty();
            }

            @Override
            public List<JobRecord> unrecorded() {
                return List.of();
            }

            @Override
            public CpuSet usableCpus() {
                return CpuSet.EMPTY;
            }
        };
    }
}

package org.cgwarden;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import jakarta.inject.Singleton;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.Settings;
import org.cgwarden.config.SettingsLoader;
import org.cgwarden.supervisor.LiveJobs;

/** Wires a JVM that runs one command with no agent. */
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
        return LiveJobs.NONE;
    }
}

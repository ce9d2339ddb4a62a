package org.cgwarden;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import jakarta.inject.Singleton;
import org.cgwarden.config.ConfigFile;
import org.cgwarden.config.Settings;
import org.cgwarden.protocol.RuntimeFiles;
import org.cgwarden.record.history.History;

/** The bindings that the agent shares with the commands that need no agent. */
final class CommonModule extends AbstractModule {
    @Override
    protected void configure() {
        binder().disableCircularProxies();
        binder().requireAtInjectOnConstructors();
        bind(ConfigFile.class).toInstance(ConfigFile.of(System.getenv("CGWARDEN_CONFIG")));
        bind(RuntimeFiles.class).toInstance(RuntimeFiles.of(System.getenv("CGWARDEN_SOCKET")));
    }

    @Provides
    @Singleton
    static History history(Settings settings) {
        return new History(settings.agent().stateDir(), settings.history().maxSize());
    }
}

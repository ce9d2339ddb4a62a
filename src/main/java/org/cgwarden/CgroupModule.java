package org.cgwarden;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import jakarta.inject.Singleton;
import org.cgwarden.cgroup.CgroupBackend;
import org.cgwarden.cgroup.Mounts;
import org.cgwarden.cgroup.PlacementBeneath;
import org.cgwarden.cgroup.v1.V1Backend;
import org.cgwarden.config.Settings;

/** Chooses the cgroup back end, once. */
final class CgroupModule extends AbstractModule {
    @Provides
    @Singleton
    static Mounts mounts() {
        return Mounts.ofThisHost();
    }

    @Provides
    @Singleton
    static CgroupBackend backend(Mounts mounts, Settings settings) {
        return new V1Backend(
                mounts, new PlacementBeneath(mounts, settings.agent().cgroupParent()));
    }
}

package org.cgwarden.supervisor;

import com.google.common.util.concurrent.MoreExecutors;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.concurrent.Executor;
import org.cgwarden.linux.Threads;

/** The threads for whatever can block. */
@Singleton
final class Workers {

    private final Executor cgroups = Threads.pool("cgroups", 16);
    private final Executor disk = Threads.urgentPool("disk", 4);
    private final Executor kills = Threads.urgentPool("kills", 8);
    private final Executor schedulers = Threads.pool("schedulers", 4);

    @Inject
    Workers() {}

    /** Runs one job's cgroup writes in order. */
    Executor newCgroupLane() {
        return MoreExecutors.newSequentialExecutor(cgroups);
    }

    /** Runs one job's file writes in order, apart from its cgroup writes, which a hung disk must not hold up. */
    Executor newDiskLane() {
        return MoreExecutors.newSequentialExecutor(disk);
    }

    Executor kills() {
        return kills;
    }

    Executor schedulers() {
        return schedulers;
    }
}

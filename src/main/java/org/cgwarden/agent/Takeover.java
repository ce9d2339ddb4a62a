package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.concurrent.Executors;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.HostEvents;
import org.cgwarden.linux.KernelLog;
import org.cgwarden.model.Text;
import org.cgwarden.state.JobStateStore;
import org.cgwarden.supervisor.JobTable;
import org.cgwarden.supervisor.OomHints;
import org.cgwarden.supervisor.Platform;
import org.cgwarden.supervisor.Recovery;
import org.cgwarden.supervisor.SharedMemoryHints;
import org.cgwarden.supervisor.Subtree;
import org.cgwarden.supervisor.Supervisor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes over the node's jobs when an agent starts, and passes on to them what happens on the host. */
final class Takeover {
    private static final Logger LOG = LoggerFactory.getLogger(Takeover.class);

    private final EventLoop loop;
    private final KernelLog kernelLog;
    private final Platform platform;
    private final Subtree subtree;
    private final JobStateStore store;
    private final Recovery recovery;
    private final JobTable table;
    private final Supervisor supervisor;
    private final Provider<Settings> settings;

    @Inject
    Takeover(
            EventLoop loop,
            KernelLog kernelLog,
            Platform platform,
            Subtree subtree,
            JobStateStore store,
            Recovery recovery,
            JobTable table,
            Supervisor supervisor,
            Provider<Settings> settings) {
        this.table = table;
        this.loop = loop;
        this.kernelLog = kernelLog;
        this.platform = platform;
        this.subtree = subtree;
        this.store = store;
        this.recovery = recovery;
        this.supervisor = supervisor;
        this.settings = settings;
    }

    boolean hasSavedJobs() {
        return !store.keys().isEmpty();
    }

    /** Call this on the event thread, after the subtree is open and before the loop runs. */
    void run() {
        // Follow the log before the first look at a job, so that no OOM kill after that look is missed.
        optional(
                "follow the kernel's log",
                () -> kernelLog.follow(new OomHints(platform, table, supervisor, loop)::take));
        recovery.run();
        optional("follow the node's shared memory", () -> new SharedMemoryHints(loop, table, supervisor).start());
        optional("listen for CPUs that come and go", () -> HostEvents.onCpuHotplug(loop, this::surveyCpus));
    }

    /** Runs a step of the start that limits do not depend on. A failure is logged, and the start goes on. */
    static void optional(String what, Runnable step) {
        try {
            step.run();
        } catch (RuntimeException | LinkageError failed) {
            LOG.error("cannot {}: {}; the agent starts all the same", what, Text.printable(failed.toString()));
        }
    }

    private void surveyCpus() {
        platform.offload(
                Platform.Pool.CGROUPS,
                Executors.callable(() -> subtree.survey(settings.get())),
                done -> supervisor.repair(),
                failure -> {
                    LOG.warn("a CPU came or went: {}", failure.getMessage());
                    supervisor.repair();
                });
    }
}

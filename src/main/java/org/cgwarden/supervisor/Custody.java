package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.List;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.HostEvents;
import org.cgwarden.model.Span;

/** Takes charge of the node's jobs when an agent starts, and lets go when it leaves. */
@Singleton
public final class Custody {
    private final EventLoop loop;
    private final JobTable table;
    private final Subtree subtree;
    private final Binder binder;
    private final Recovery recovery;
    private final Provider<Settings> settings;

    @Inject
    Custody(
            EventLoop loop,
            JobTable table,
            Subtree subtree,
            Binder binder,
            Recovery recovery,
            Provider<Settings> settings) {
        this.loop = loop;
        this.table = table;
        this.subtree = subtree;
        this.binder = binder;
        this.recovery = recovery;
        this.settings = settings;
    }

    /** Call it on the thread that will run the loop, before it does. */
    public void take() {
        subtree.open();
        binder.survey(settings.get());
        recovery.run();
        binder.followHotplug();
        HostEvents.onOomKill(
                loop,
                () -> List.copyOf(table.all())
                        .forEach(job -> loop.execute(() -> {
                            if (job.guard != null) {
                                job.guard.memory.check();
                            }
                        })));
    }

    /** Refuses settings that do not fit this node. Blocks. */
    public void prepareFor(Settings next) {
        subtree.checkPool(next);
        binder.survey(next);
    }

    /** Blocks. */
    public void settingsChanged() {
        subtree.limitPool();
    }

    /** On the event thread. */
    public boolean hasJobs() {
        return !table.all().isEmpty();
    }

    /** On the event thread. Zero while there is a job. */
    public Span emptyFor() {
        return table.emptyFor();
    }

    /** On the event thread. Whether a job is half-way through its start or its end. */
    public boolean isBusy() {
        return table.all().stream()
                .anyMatch(job -> !job.isRunning() && !job.stuck && !(job.recorded && job.awaitsEpilog));
    }

    /** Whether an earlier agent has left jobs. */
    public boolean hasSavedJobs() {
        return recovery.hasWork();
    }

    /** Running jobs stay as they are, for the next agent. */
    public void letGo() {
        subtree.close();
    }
}

package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Host;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.JobKey;
import org.cgwarden.model.Span;
import org.cgwarden.state.JobState;
import org.cgwarden.state.JobStateStore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Saves and deletes job state, off the event thread and in order for each job. */
@Singleton
final class Journal {
    private static final Logger LOG = LoggerFactory.getLogger(Journal.class);
    private static final Span ANSWER_PATIENCE = Span.seconds(1);

    private final EventLoop loop;
    private final JobStateStore store;
    private final String bootId = Host.bootId();
    private final AtomicBoolean failing = new AtomicBoolean();

    @Inject
    Journal(EventLoop loop, JobStateStore store) {
        this.loop = loop;
        this.store = store;
    }

    String bootId() {
        return bootId;
    }

    void saveSoon(Job job) {
        JobState state = job.state(bootId);
        job.diskLane.execute(() -> write(state));
    }

    /** Completes with whether the state is saved. */
    CompletableFuture<Boolean> save(Job job) {
        JobState state = job.state(bootId);
        return CompletableFuture.supplyAsync(() -> write(state), job.diskLane);
    }

    /** For an answer that waits until the state is saved, but not for a disk that hangs. */
    CompletableFuture<Void> saveBeforeAnswer(Job job) {
        return loop.within(ANSWER_PATIENCE, save(job));
    }

    boolean write(JobState state) {
        try {
            store.save(state);
            failing.set(false);
            return true;
        } catch (IOException failed) {
            if (!failing.getAndSet(true)) {
                LOG.error(
                        "cannot save job state anywhere: {}; limits hold while this agent runs",
                        FileFaults.withFile(failed));
            }
            return false;
        }
    }

    CompletableFuture<Void> delete(Job job) {
        JobKey key = job.facts.key();
        return CompletableFuture.runAsync(() -> store.delete(key), job.diskLane);
    }
}

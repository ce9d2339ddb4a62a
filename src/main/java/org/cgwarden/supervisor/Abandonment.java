package org.cgwarden.supervisor;

import com.google.common.collect.Comparators;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.Origin;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Span;
import org.cgwarden.model.Verdict;
import org.cgwarden.scheduler.Listing;
import org.cgwarden.scheduler.Schedulers;

/** Frees the place of an empty job whose epilog never comes. */
@Singleton
final class Abandonment {
    private static final Span SCHEDULER_CHECK = Span.seconds(30);
    /** Hooks that were waiting for an agent arrive well within this time. */
    private static final Span WAITING_HOOKS = Span.seconds(3);

    private static final Span SHORTEST_CHECK = Span.millis(100);

    private final Guards tools;
    private final Provider<Settings> settings;
    private final Schedulers schedulers;
    private final JobTable table;
    private final EventLoop.Timer timer;
    private Span soonest = Span.UNLIMITED;

    @Inject
    Abandonment(Guards tools, Provider<Settings> settings, Schedulers schedulers, JobTable table) {
        this.tools = tools;
        this.settings = settings;
        this.schedulers = schedulers;
        this.table = table;
        timer = tools.loop.timer(this::sweep);
    }

    /** One timer serves all jobs, and runs only while one of them waits for an epilog. */
    void watch(Job job) {
        if (job.awaitsEpilog && soonest.exceeds(interval(job))) {
            soonest = interval(job);
            timer.setIn(soonest);
        }
    }

    /** A scheduler's job may have ended while no agent ran, and then its epilog has given up. */
    void watchAdopted(Job job) {
        job.adoptedAt = job.activeAt;
        watch(job);
        if (job.facts.origin() != null) {
            tools.loop
                    .timer(() -> {
                        if (job.awaitsEpilog && job.activeAt.equals(job.adoptedAt) && !isInUse(job)) {
                            abandonIfUnlisted(job);
                        }
                    })
                    .setIn(WAITING_HOOKS);
        }
    }

    private Span patience(Job job) {
        Span configured = settings.get().agent().abandonAfter();
        return job.facts.origin() == null ? configured : Comparators.min(configured, SCHEDULER_CHECK);
    }

    private Span interval(Job job) {
        return Comparators.max(patience(job).dividedBy(job.facts.origin() == null ? 4 : 1), SHORTEST_CHECK);
    }

    private void sweep() {
        soonest = Span.UNLIMITED;
        for (Job job : List.copyOf(table.all())) {
            watch(job);
            tools.loop.execute(() -> check(job));
        }
    }

    private void check(Job job) {
        if (!job.awaitsEpilog || job.stage == Job.Stage.STARTING || job.stage == Job.Stage.ENDING) {
            return;
        }
        if (isInUse(job)) {
            // It may stay in use until just before the next look.
            job.activeAt = Monotonic.now().plus(job.facts.origin() == null ? interval(job) : Span.ZERO);
            return;
        }
        if (patience(job).exceeds(Monotonic.since(job.activeAt))) {
            return;
        }
        if (job.facts.origin() == null) {
            abandon(job);
        } else {
            abandonIfUnlisted(job);
        }
    }

    private void abandonIfUnlisted(Job job) {
        Origin origin = Objects.requireNonNull(job.facts.origin());
        Span activeAt = job.activeAt;
        JobFacts facts = job.facts;
        tools.loop.after(
                CompletableFuture.supplyAsync(
                        () -> schedulers.of(origin.scheduler()).listing(facts), tools.workers.schedulers()),
                (listing, failure) -> {
                    if (listing == Listing.GONE && activeAt.equals(job.activeAt) && !isInUse(job)) {
                        abandon(job);
                    }
                });
    }

    private static boolean isInUse(Job job) {
        return job.isRunning()
                && (job.changes > 0
                        || job.commands.values().stream()
                                .anyMatch(command -> command.launcher().isRunning())
                        || job.isPopulated());
    }

    private void abandon(Job job) {
        if (job.guard != null) {
            job.guard.inspect();
        }
        tools.terminator.dismiss(job);
        String perhaps = job.activeAt.equals(job.adoptedAt) ? ", or came while no agent ran" : "";
        tools.terminator.end(job, Verdict.of(Reason.ABANDONED, "its epilog never came" + perhaps));
    }
}

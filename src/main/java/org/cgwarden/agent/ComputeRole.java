package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.List;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.cli.job.LauncherRequests;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.Priority;
import org.cgwarden.linux.Threads;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.protocol.Conversation;
import org.cgwarden.scheduler.HookMarks;
import org.cgwarden.supervisor.Subtree;
import org.cgwarden.supervisor.Supervisor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The role of a node that runs jobs. */
public final class ComputeRole implements Role {
    private static final Logger LOG = LoggerFactory.getLogger(ComputeRole.class);

    private final CurrentSettings settings;
    private final Takeover takeover;
    private final Supervisor supervisor;
    private final Subtree subtree;
    private final Dispatcher dispatcher;
    private final LauncherRequests launchers;
    private final RecordSinks sinks;
    private final Provider<HookMarks> marks;

    @Inject
    ComputeRole(
            CurrentSettings settings,
            Takeover takeover,
            Supervisor supervisor,
            Subtree subtree,
            Dispatcher dispatcher,
            LauncherRequests launchers,
            RecordSinks sinks,
            Provider<HookMarks> marks) {
        this.settings = settings;
        this.takeover = takeover;
        this.supervisor = supervisor;
        this.subtree = subtree;
        this.dispatcher = dispatcher;
        this.launchers = launchers;
        this.sinks = sinks;
        this.marks = marks;
    }

    @Override
    public void checkStart(boolean onDemand) {
        if (settings.fault().isPresent() && !mayFallBack(onDemand)) {
            throw settings.fault().get();
        }
    }

    /**
     * Whether the agent may start from the last good configuration. An agent that {@code run} starts refuses a bad
     * file, so that the user sees the error, unless running jobs need an agent.
     */
    private boolean mayFallBack(boolean onDemand) {
        return !onDemand || takeover.hasSavedJobs();
    }

    @Override
    public void start(boolean onDemand) {
        try {
            openSubtree();
        } catch (Refusal unfit) {
            if (!mayFallBack(onDemand) || !settings.fallBack(unfit)) {
                throw unfit;
            }
            openSubtree();
        }
        takeover.run();
        Takeover.optional("send records to the archive, the database and the metrics", sinks::open);
        if (!ThisProcess.avoidOomKiller()) {
            LOG.info("this host does not let the agent exempt itself from the OOM killer");
        }
        if (!onDemand) {
            Threads.pool("preparing", 1).execute(() -> {
                prepare();
                marks.get().keepRemovingOutlived();
            });
        }
        Priority.URGENT.applyToThisThread();
        Priority.URGENT.applyToTheCollector();
    }

    private void openSubtree() {
        subtree.open();
        subtree.survey(settings.get());
    }

    /** Builds the commands that hooks call, so that the first hook does not wait for them. */
    public void prepare() {
        List.of("run", "start", "exec", "attach", "end").forEach(dispatcher::prepare);
    }

    @Override
    public int answer(Conversation caller) {
        List<String> words = caller.request().words();
        return switch (caller.request().kind()) {
            case JOIN -> launchers.join(caller, words);
            case BORN -> launchers.born(caller, words);
            case ENDED -> launchers.ended(caller, words);
            default -> dispatcher.runInAgent(words, caller);
        };
    }

    @Override
    public void checkReload(Settings next) {
        subtree.survey(next);
    }

    @Override
    public void reloaded() {
        subtree.limitPool();
    }

    @Override
    public Span emptyFor() {
        return supervisor.emptyFor();
    }

    @Override
    public void prepareToLeave() {
        supervisor.prepareToLeave();
    }

    @Override
    public boolean isBusy() {
        return supervisor.isBusy();
    }

    @Override
    public void close() {
        subtree.close();
    }
}

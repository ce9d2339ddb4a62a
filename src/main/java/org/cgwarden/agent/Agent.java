package org.cgwarden.agent;

import com.google.common.collect.Comparators;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.cli.admin.AgentControl;
import org.cgwarden.cli.job.LauncherRequests;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Priority;
import org.cgwarden.linux.SignalHandlers;
import org.cgwarden.linux.ThisProcess;
import org.cgwarden.linux.Threads;
import org.cgwarden.model.Span;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Conversation;
import org.cgwarden.protocol.Server;
import org.cgwarden.protocol.Status;
import org.cgwarden.supervisor.Subtree;
import org.cgwarden.supervisor.Supervisor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's life: take the locks and the jobs, serve, and leave the jobs running. */
@Singleton
public final class Agent implements AgentControl {
    private static final Logger LOG = LoggerFactory.getLogger(Agent.class);
    private static final Span IDLE_LIFE = Span.seconds(10);
    private static final Span DRAIN_TIME = Span.seconds(1);
    private static final Span DRAIN_CHECK = Span.millis(10);

    private final EventLoop loop;
    private final RuntimeFiles files;
    private final CurrentSettings settings;
    private final Takeover takeover;
    private final Supervisor supervisor;
    private final Subtree subtree;
    private final Dispatcher dispatcher;
    private final LauncherRequests children;
    private final Trust trust;
    private final RecordSinks outlets;
    private final SystemdNotifier systemd;
    private volatile boolean onDemand;
    private @Nullable Server server;
    private boolean leaving;

    @Inject
    Agent(
            EventLoop loop,
            RuntimeFiles files,
            CurrentSettings settings,
            Takeover takeover,
            Supervisor supervisor,
            Subtree subtree,
            Dispatcher dispatcher,
            LauncherRequests children,
            Trust trust,
            RecordSinks outlets) {
        this.loop = loop;
        this.files = files;
        this.settings = settings;
        this.takeover = takeover;
        this.supervisor = supervisor;
        this.subtree = subtree;
        this.dispatcher = dispatcher;
        this.children = children;
        this.trust = trust;
        this.outlets = outlets;
        systemd = new SystemdNotifier(loop);
    }

    @Override
    public void serve(boolean startedOnDemand) {
        onDemand = startedOnDemand;
        // Whoever typed `run` must hear of a bad file, unless running jobs need an agent more.
        if (onDemand && settings.fault().isPresent() && !takeover.hasSavedJobs()) {
            throw settings.fault().get();
        }
        InstanceLock tenancy = new InstanceLock(files, settings.get().agent().stateDir());
        List<String> repairs = new ArrayList<>();
        if (!tenancy.take(onDemand, repairs::add)) {
            return;
        }
        Runnable flushLog = Logging.start(settings.get().agent(), !onDemand);
        repairs.forEach(LOG::warn);
        try {
            start(tenancy);
            Priority.URGENT.applyToThisThread();
            Priority.URGENT.applyToTheCollector();
            loop.run();
            LOG.info(
                    "the agent stops; {}",
                    supervisor.emptyFor().nanos() == 0 ? "its jobs run on, for the next one" : "no job is running");
        } finally {
            subtree.close();
            flushLog.run();
        }
    }

    /** Builds what the first hooks would otherwise wait for. */
    public void prepare() {
        List.of("run", "start", "exec", "attach", "end").forEach(dispatcher::prepare);
    }

    private void start(InstanceLock tenancy) {
        settings.fault()
                .ifPresent(
                        bad -> LOG.error("starting from the last good configuration, because of {}", bad.getMessage()));
        SignalHandlers.on("TERM", () -> loop.execute(this::leave));
        SignalHandlers.on("INT", () -> loop.execute(this::leave));
        Reloads.onHangUp(this::reload);
        takeover.run();
        outlets.open();
        settings.remember();
        if (!ThisProcess.avoidOomKiller()) {
            LOG.info("this host does not let the agent exempt itself from the OOM killer");
        }
        server = new Server(loop, tenancy.listen(), trust, caller -> Dispatcher.guarded(caller, () -> answer(caller)));
        // After the jobs that were taken over have been looked at.
        loop.execute(server::open);
        systemd.ready();
        LOG.info("listening on {}", files.socket());
        if (onDemand) {
            ThisProcess.closeStandardError();
            loop.execute(this::leaveIfIdle);
        } else {
            Threads.pool("preparing", 1).execute(this::prepare);
        }
    }

    /** On a worker. */
    private int answer(Conversation caller) {
        Trust.refuseStrangers(caller.uid());
        List<String> words = caller.request().words();
        if (onDemand && Trust.isAgents(caller.uid())) {
            caller.askToWatchAgent();
        }
        return switch (caller.request().kind()) {
            case COMMAND -> dispatcher.runInAgent(words, caller);
            case JOIN -> children.join(caller, words);
            case BORN -> children.born(caller, words);
            case ENDED -> children.ended(caller, words);
            case PING -> Status.OK;
            case YIELD -> yieldTo(caller);
        };
    }

    private int yieldTo(Caller caller) {
        if (!onDemand || !Trust.isAgents(caller.uid())) {
            return Status.REFUSED;
        }
        loop.execute(this::leave);
        return Status.OK;
    }

    @Override
    public List<String> reload() {
        return Reloads.logged(() -> {
            List<String> notes = settings.reload(subtree::survey);
            subtree.limitPool();
            return notes;
        });
    }

    private void leaveIfIdle() {
        Span quiet = Comparators.min(Objects.requireNonNull(server).quietFor(), supervisor.emptyFor());
        if (IDLE_LIFE.exceeds(quiet)) {
            loop.timer(this::leaveIfIdle).setIn(IDLE_LIFE.minus(quiet));
        } else {
            files.socket().toFile().delete();
            leave();
        }
    }

    /** The socket's name stays behind, which tells launchers to wait for a successor. */
    private void leave() {
        if (!leaving) {
            leaving = true;
            systemd.stopping();
            Objects.requireNonNull(server).close();
            drain(DRAIN_TIME);
        }
    }

    private void drain(Span left) {
        if (left.nanos() == 0 || (Objects.requireNonNull(server).quietFor().nanos() > 0 && !supervisor.isBusy())) {
            loop.stop();
        } else {
            loop.timer(() -> drain(left.minus(DRAIN_CHECK))).setIn(DRAIN_CHECK);
        }
    }
}

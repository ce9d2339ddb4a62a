package org.cgwarden.agent;

import com.google.common.collect.Comparators;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.cli.admin.AgentControl;
import org.cgwarden.config.Loaded;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.SignalHandlers;
import org.cgwarden.linux.process.ThisProcess;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.protocol.Caller;
import org.cgwarden.protocol.Conversation;
import org.cgwarden.protocol.RuntimeFiles;
import org.cgwarden.protocol.Server;
import org.cgwarden.protocol.Status;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the agent: takes the locks, starts its {@link Role}, and serves requests. Jobs run on after it stops. */
@Singleton
public final class Agent implements AgentControl {
    private static final Logger LOG = LoggerFactory.getLogger(Agent.class);
    private static final Span IDLE_LIFE = Span.seconds(10);
    private static final Span DRAIN_TIME = Span.seconds(1);
    private static final Span DRAIN_CHECK = Span.millis(10);

    private final EventLoop loop;
    private final RuntimeFiles files;
    private final CurrentSettings settings;
    private final Trust trust;
    private final Role role;
    private final SystemdNotifier systemd;
    private volatile boolean onDemand;
    private @Nullable Server server;
    private boolean leaving;

    @Inject
    Agent(EventLoop loop, RuntimeFiles files, CurrentSettings settings, Trust trust, Role role) {
        this.loop = loop;
        this.files = files;
        this.settings = settings;
        this.trust = trust;
        this.role = role;
        systemd = new SystemdNotifier(loop);
    }

    @Override
    public void serve(boolean startedOnDemand) {
        onDemand = startedOnDemand;
        role.checkStart(onDemand);
        InstanceLock lock = new InstanceLock(files, settings.get().agent().stateDir());
        List<String> repairs = new ArrayList<>();
        if (!lock.take(onDemand, repairs::add)) {
            return;
        }
        Runnable flushLog = Logging.start(settings.get().agent(), !onDemand);
        repairs.forEach(LOG::warn);
        try {
            start(lock);
            loop.run();
            LOG.info(
                    "the agent stops; {}",
                    role.emptyFor().nanos() == 0 ? "its jobs run on, for the next one" : "no job is running");
        } finally {
            role.close();
            flushLog.run();
        }
    }

    private void start(InstanceLock lock) {
        settings.logFault();
        SignalHandlers.on("TERM", () -> loop.execute(this::leave));
        SignalHandlers.on("INT", () -> loop.execute(this::leave));
        SignalHandlers.on("HUP", this::reloadOnSignal);
        role.start(onDemand);
        settings.remember();
        server = new Server(loop, lock.listen(), trust, caller -> Dispatcher.guarded(caller, () -> answer(caller)));
        // Accept requests only after the first look at each job that was taken over, which is already queued.
        loop.execute(server::open);
        systemd.ready();
        LOG.info("listening on {}{}", files.socket(), role instanceof LoginRole ? ", as a login node" : "");
        if (onDemand) {
            ThisProcess.closeStandardError();
            loop.execute(this::leaveIfIdle);
        }
    }

    /** Runs on the request's own thread. */
    private int answer(Conversation caller) {
        Trust.refuseStrangers(caller.uid());
        if (onDemand && Trust.isAgents(caller.uid())) {
            caller.askToWatchAgent();
        }
        return switch (caller.request().kind()) {
            case PING -> Status.OK;
            case YIELD -> yieldTo(caller);
            default -> role.answer(caller);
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
        try {
            Loaded applied = settings.reload(role::checkReload);
            role.reloaded();
            List<String> notes = settings.notesOn(applied);
            notes.forEach(note -> LOG.info("{}", note));
            return notes;
        } catch (Refusal bad) {
            Refusal refusal = Refusal.ofRequest(bad.getMessage() + "; the old configuration stays in force");
            LOG.error("{}", refusal.getMessage());
            throw refusal;
        }
    }

    /** A signal has no caller to tell, and {@link #reload} has already logged a refusal. */
    private void reloadOnSignal() {
        try {
            reload();
        } catch (Refusal logged) {
            LOG.debug("the reload was refused");
        }
    }

    private void leaveIfIdle() {
        Span quiet = Comparators.min(Objects.requireNonNull(server).quietFor(), role.emptyFor());
        if (IDLE_LIFE.exceeds(quiet)) {
            loop.timer(this::leaveIfIdle).setIn(IDLE_LIFE.minus(quiet));
        } else {
            files.socket().toFile().delete();
            leave();
        }
    }

    /** Stops the agent. The socket file stays, which tells launchers to wait for the next agent. */
    private void leave() {
        if (!leaving) {
            leaving = true;
            systemd.stopping();
            Objects.requireNonNull(server).close();
            role.prepareToLeave();
            drain(DRAIN_TIME);
        }
    }

    private void drain(Span left) {
        if (left.nanos() == 0 || (Objects.requireNonNull(server).quietFor().nanos() > 0 && !role.isBusy())) {
            loop.stop();
        } else {
            loop.timer(() -> drain(left.minus(DRAIN_CHECK))).setIn(DRAIN_CHECK);
        }
    }
}

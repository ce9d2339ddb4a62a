package org.cgwarden.agent;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.cgwarden.cli.Dispatcher;
import org.cgwarden.cli.admin.AgentControl;
import org.cgwarden.config.Settings;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.SignalHandlers;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.protocol.Conversation;
import org.cgwarden.protocol.Request;
import org.cgwarden.protocol.Server;
import org.cgwarden.protocol.Status;
import org.cgwarden.report.NodeHealth;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent of a login node. It holds the database's password, answers each user about their jobs, and has no cgroup. */
@Singleton
public final class LoginAgent implements AgentControl {
    private static final Logger LOG = LoggerFactory.getLogger(LoginAgent.class);
    private static final Set<String> SERVED = Set.of("report", "history", "reload");
    private static final String NO_JOBS = "this is a login node (agent.role = login), which runs no jobs";
    private static final Span DRAIN_TIME = Span.seconds(1);

    private final EventLoop loop;
    private final RuntimeFiles files;
    private final CurrentSettings settings;
    private final Dispatcher dispatcher;
    private final Trust trust;
    private boolean leaving;

    @Inject
    LoginAgent(EventLoop loop, RuntimeFiles files, CurrentSettings settings, Dispatcher dispatcher, Trust trust) {
        this.loop = loop;
        this.files = files;
        this.settings = settings;
        this.dispatcher = dispatcher;
        this.trust = trust;
    }

    @Override
    public void serve(boolean onDemand) {
        if (onDemand) {
            throw noJobs();
        }
        Settings.History stores = settings.get().history();
        if (stores.database() == null && stores.archiveDir() == null) {
            throw Refusal.ofRequest("agent.role = login has no records to answer from: set history.database.url");
        }
        InstanceLock tenancy = new InstanceLock(files, settings.get().agent().stateDir());
        List<String> repairs = new ArrayList<>();
        tenancy.take(false, repairs::add);
        Runnable flushLog = Logging.start(settings.get().agent(), true);
        repairs.forEach(LOG::warn);
        try {
            listen(tenancy);
            loop.run();
            LOG.info("the agent stops");
        } finally {
            flushLog.run();
        }
    }

    private void listen(InstanceLock tenancy) {
        settings.fault()
                .ifPresent(
                        bad -> LOG.error("starting from the last good configuration, because of {}", bad.getMessage()));
        settings.remember();
        SystemdNotifier systemd = new SystemdNotifier(loop);
        Server server =
                new Server(loop, tenancy.listen(), trust, caller -> Dispatcher.guarded(caller, () -> answer(caller)));
        SignalHandlers.on("TERM", () -> loop.execute(() -> leave(server, systemd)));
        SignalHandlers.on("INT", () -> loop.execute(() -> leave(server, systemd)));
        Reloads.onHangUp(this::reload);
        loop.execute(server::open);
        systemd.ready();
        LOG.info("listening on {}, as a login node", files.socket());
    }

    private void leave(Server server, SystemdNotifier systemd) {
        if (!leaving) {
            leaving = true;
            systemd.stopping();
            server.close();
            loop.timer(loop::stop).setIn(server.quietFor().nanos() > 0 ? Span.ZERO : DRAIN_TIME);
        }
    }

    /** On a worker. */
    private int answer(Conversation caller) {
        Trust.refuseStrangers(caller.uid());
        Request request = caller.request();
        if (request.kind() == Request.Kind.PING) {
            return Status.OK;
        }
        if (request.kind() != Request.Kind.COMMAND) {
            throw noJobs();
        }
        if (request.words().equals(List.of("status"))) {
            caller.out()
                    .println("This is a login node, which runs no jobs. See cgwarden report ID, and cgwarden history.");
            settings.restartDue().forEach(key -> caller.out().println(NodeHealth.restartLine(key)));
            return Status.OK;
        }
        if (request.words().isEmpty() || !SERVED.contains(request.words().get(0))) {
            throw noJobs();
        }
        return dispatcher.runInAgent(request.words(), caller);
    }

    private static Refusal noJobs() {
        return Refusal.ofRequest(NO_JOBS + ": use report and history here, and all else on the job's node");
    }

    @Override
    public List<String> reload() {
        return Reloads.logged(() -> settings.reload(any -> {}));
    }
}

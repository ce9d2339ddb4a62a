package org.cgwarden.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.Threads;
import org.cgwarden.linux.network.UnixSocket;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Uid;
import org.cgwarden.protocol.Share.Lane;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The agent's socket, which every local user can reach. The event thread reads each request, and a thread of the
 * request's own serves it. A request waits only if its user's {@link Share} is used up. So no user, query or scheduler
 * can delay another user's start, join, exit report or kill.
 */
public final class Server {
    private static final Logger LOG = LoggerFactory.getLogger(Server.class);
    /**
     * The most connections of all users but root together. Beyond this, or beyond a quarter of the agent's descriptors,
     * the user who holds the most is turned away. A running command holds no connection.
     */
    private static final int CONNECTIONS_OF_ALL_USERS = 1024;

    private static final int ACCEPTED_AT_A_TIME = 16;
    /** A caller must send its whole request within this time, so that silent connections do not pile up. */
    private static final Span REQUEST_TIME = Span.seconds(5);
    /** How long a request may wait behind its user's earlier requests, which may hang. */
    private static final Span QUEUE_TIME = Span.seconds(30);
    /** A start that takes longer than this gives its place among the starts to the next. */
    private static final Span SLOW_START = Span.seconds(2);

    private static final Span PAUSE = Span.millis(100);

    private final EventLoop loop;
    private final UnixSocket listener;
    private final Predicate<Uid> trust;
    private final ToIntFunction<Conversation> handler;
    private final Executor workers = Threads.pool("requests", Integer.MAX_VALUE);

    /**
     * Serves the queries of all users but root. It has few threads, because a query can keep a CPU busy for seconds.
     */
    private final Executor usersQueries = Threads.pool("queries", 6);

    private final Map<Uid, Share<Connection>> shares = new HashMap<>();
    private EventLoop.@Nullable Watch accepting;
    private int usersConnections;
    private boolean closed;
    private long quietSince = System.nanoTime();

    public Server(EventLoop loop, UnixSocket listener, Predicate<Uid> trust, ToIntFunction<Conversation> handler) {
        this.loop = loop;
        this.listener = listener;
        this.trust = trust;
        this.handler = handler;
    }

    public void open() {
        if (!closed) {
            accepting = loop.watch(listener.fd(), Fd.READABLE, this::accept);
        }
    }

    /** Stops accepting. A launcher that was not accepted sends its request again, to the next agent. */
    public void close() {
        closed = true;
        pause();
        listener.close();
    }

    private void pause() {
        if (accepting != null) {
            accepting.cancel();
        }
    }

    /** The time since the last connection closed. Zero while a connection is open. */
    public Span quietFor() {
        return shares.isEmpty() ? new Span(System.nanoTime() - quietSince + 1) : Span.ZERO;
    }

    private void accept() {
        try {
            for (int i = 0; i < ACCEPTED_AT_A_TIME; i++) {
                Optional<UnixSocket> socket = listener.accept();
                if (socket.isEmpty()) {
                    return;
                }
                admit(socket.get());
            }
        } catch (SystemError failed) {
            LOG.warn("{}", failed.getMessage());
            pause();
            loop.timer(this::open).setIn(PAUSE);
        }
    }

    private void admit(UnixSocket socket) {
        UnixSocket.Peer peer = socket.peer();
        new Connection(socket, peer, shares.computeIfAbsent(peer.uid(), Share::new)).read();
        // Leave most descriptors free, because reading counters and killing need them too.
        if (!peer.uid().isRoot() && usersConnections > Math.min(CONNECTIONS_OF_ALL_USERS, Fd.limit() / 4)) {
            // Drop the oldest connection, because a launcher that has just connected is about to send its request.
            shares.values().stream()
                    .filter(share -> !share.uid.isRoot() && !share.unserved.isEmpty())
                    .max(Comparator.comparingInt(Share::connections))
                    .ifPresent(share -> share.unserved
                            .iterator()
                            .next()
                            .turnAway("all connections are taken, and this user holds the most"));
        }
    }

    private final class Connection {
        private final UnixSocket socket;
        private final UnixSocket.Peer peer;
        private final Share<Connection> share;
        private final FrameReader reader = new FrameReader(Frame.REQUEST);
        private final EventLoop.Timer deadline = loop.timer(this::expire);
        private EventLoop.@Nullable Watch watch;
        private @Nullable Request request;
        private Lane lane = Lane.OTHERS;
        private int bytes;

        Connection(UnixSocket socket, UnixSocket.Peer peer, Share<Connection> share) {
            this.socket = socket;
            this.peer = peer;
            this.share = share;
            share.unserved.add(this);
            usersConnections += peer.uid().isRoot() ? 0 : 1;
        }

        void read() {
            try {
                request = reader.readFrom(socket).map(Request::decode).orElse(null);
                lane = request == null ? lane : Lane.of(request);
                share.queries += lane == Lane.QUERIES ? 1 : 0;
                share.bytes += reader.size() - bytes;
                bytes = reader.size();
                Optional<String> excess = share.excess();
                if (excess.isPresent()) {
                    turnAway(excess.get());
                } else if (request != null) {
                    stopWaiting();
                    // Queries and starts have no deadline: their queue may be long and still move. Nor has the report
                    // of an end.
                    if (!takeTurn() && lane != Lane.QUERIES && lane != Lane.STARTS && !request.outlivesCaller()) {
                        deadline.setIn(QUEUE_TIME);
                    }
                } else if (watch == null) {
                    watch = loop.watch(socket.fd(), Fd.READABLE, this::read);
                    deadline.setIn(REQUEST_TIME);
                }
            } catch (Refusal refusal) {
                refuse(refusal);
                drop();
            } catch (SystemError gone) {
                drop();
            }
        }

        /** Returns whether a worker now has the connection. */
        private boolean takeTurn() {
            Request whole = request;
            if (whole == null || !share.hasRoomIn(lane)) {
                return false;
            }
            deadline.setIn(lane == Lane.STARTS ? SLOW_START : Span.UNLIMITED);
            share.unserved.remove(this);
            share.served.add(lane);
            (lane == Lane.QUERIES && !peer.uid().isRoot() ? usersQueries : workers).execute(() -> serve(whole));
            return true;
        }

        private void serveNext() {
            List.copyOf(share.unserved).forEach(Connection::takeTurn);
        }

        /** Runs on a worker. */
        private void serve(Request whole) {
            try (Conversation conversation = new Conversation(socket, peer, whole, this::isTrusted)) {
                if (whole.outlivesCaller() || conversation.isWaiting()) {
                    conversation.finish(handler.applyAsInt(conversation));
                }
            } catch (SystemError gone) {
                LOG.debug("a caller left before its answer");
            } finally {
                socket.close();
                loop.execute(() -> {
                    share.served.remove(lane);
                    drop();
                    serveNext();
                });
            }
        }

        /** Runs on a worker. */
        private boolean isTrusted(Uid uid) {
            boolean trusted = trust.test(uid);
            if (trusted && !uid.isRoot()) {
                loop.execute(() -> {
                    share.trusted = true;
                    serveNext();
                });
            }
            return trusted;
        }

        private void expire() {
            if (!share.unserved.contains(this)) {
                // This start is slow. Move it to another lane, so that it does not hold up the next start.
                share.served.remove(lane);
                lane = Lane.OTHERS;
                share.served.add(lane);
                serveNext();
                return;
            }
            turnAway(
                    request == null
                            ? "this user's request was not sent within " + REQUEST_TIME
                            : "this user's earlier requests have not ended");
        }

        /**
         * Tells the launcher why its connection is closed. The launcher tries again for 20 s and then exits with 125,
         * so its job fails. Without this frame it would conclude that the agent is down, and the job would run without
         * limits.
         */
        private void turnAway(String why) {
            sendAtOnce(Frame.of(Frame.TURNED_AWAY, List.of(why)));
            drop();
        }

        private void refuse(Refusal refusal) {
            sendAtOnce(
                    new Frame(Frame.ERR, ("cgwarden: " + refusal.getMessage() + "\n").getBytes(UTF_8)),
                    Frame.of(Frame.EXIT, List.of(Integer.toString(Status.REFUSED))));
        }

        private void sendAtOnce(Frame... frames) {
            try {
                for (Frame frame : frames) {
                    socket.send(frame.encoded(), Span.ZERO);
                }
            } catch (SystemError gone) {
                LOG.debug("a caller left before its refusal");
            }
        }

        private void stopWaiting() {
            deadline.cancel();
            if (watch != null) {
                watch.cancel();
            }
        }

        private void drop() {
            stopWaiting();
            socket.close();
            share.unserved.remove(this);
            share.queries -= lane == Lane.QUERIES ? 1 : 0;
            share.bytes -= bytes;
            usersConnections -= peer.uid().isRoot() ? 0 : 1;
            quietSince = System.nanoTime();
            if (share.connections() == 0) {
                shares.remove(peer.uid());
            }
        }
    }
}

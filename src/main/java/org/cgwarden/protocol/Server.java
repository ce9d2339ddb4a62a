package org.cgwarden.protocol;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.Threads;
import org.cgwarden.linux.UnixSocket;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Uid;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The socket, which every local user can reach. A request is read on the event thread and served on a worker. Root has
 * workers of its own and each other user a bounded share, so no user can delay a hook or a kill.
 */
public final class Server {
    private static final Logger LOG = LoggerFactory.getLogger(Server.class);
    private static final int CONNECTIONS_PER_USER = 128;
    private static final int CONNECTIONS_OF_ALL_USERS = 1024;
    private static final int SERVED_PER_USER = 4;
    private static final int BYTES_PER_USER = 1 << 20;
    private static final int ACCEPTED_AT_A_TIME = 16;
    private static final Span REQUEST_TIME = Span.seconds(5);
    private static final Span PAUSE = Span.millis(100);

    private final EventLoop loop;
    private final UnixSocket listener;
    private final Predicate<Uid> trust;
    private final ToIntFunction<Conversation> handler;
    private final Executor rootsWorkers = Threads.pool("requests", 32);
    private final Executor usersWorkers = Threads.pool("user-requests", 24);
    private final Map<Uid, Share> shares = new HashMap<>();
    private EventLoop.@Nullable Watch accepting;
    private int connections;
    private int usersConnections;
    private boolean closed;
    private long quietSince = System.nanoTime();

    private static final class Share {
        final Queue<Runnable> waiting = new ArrayDeque<>();
        int connections;
        int served;
        int bytes;
    }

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

    /** A launcher that was not accepted sends its request again, to the next agent. */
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

    /** Zero while there is a connection. */
    public Span quietFor() {
        return connections > 0 ? Span.ZERO : new Span(System.nanoTime() - quietSince + 1);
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

    /** A connection over the limit is closed unanswered, and its launcher tries again. */
    private void admit(UnixSocket socket) {
        UnixSocket.Peer peer = socket.peer();
        Share known = shares.get(peer.uid());
        if (!peer.uid().isRoot()
                && (usersConnections >= CONNECTIONS_OF_ALL_USERS
                        || (known != null && known.connections >= CONNECTIONS_PER_USER))) {
            socket.close();
        } else {
            new Connection(socket, peer, shares.computeIfAbsent(peer.uid(), uid -> new Share())).read();
        }
    }

    private final class Connection {
        private final UnixSocket socket;
        private final UnixSocket.Peer peer;
        private final Share share;
        private final FrameReader reader = new FrameReader(Frame.REQUEST);
        private final EventLoop.Timer deadline = loop.timer(this::drop);
        private EventLoop.@Nullable Watch watch;
        private int bytes;

        Connection(UnixSocket socket, UnixSocket.Peer peer, Share share) {
            this.socket = socket;
            this.peer = peer;
            this.share = share;
            count(1);
        }

        private void count(int change) {
            connections += change;
            share.connections += change;
            usersConnections += peer.uid().isRoot() ? 0 : change;
        }

        void read() {
            try {
                Optional<Frame> frame = reader.readFrom(socket);
                share.bytes += reader.size() - bytes;
                bytes = reader.size();
                if (share.bytes > BYTES_PER_USER && !peer.uid().isRoot()) {
                    drop();
                } else if (frame.isPresent()) {
                    stopReading();
                    share.waiting.add(() -> serve(frame.get()));
                    serveNext();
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

        private void serveNext() {
            boolean root = peer.uid().isRoot();
            if (!share.waiting.isEmpty() && (root || share.served < SERVED_PER_USER)) {
                share.served++;
                (root ? rootsWorkers : usersWorkers).execute(share.waiting.remove());
            }
        }

        /** On a worker. */
        private void serve(Frame frame) {
            try (Conversation conversation = new Conversation(socket, peer, Request.decode(frame), trust)) {
                conversation.finish(handler.applyAsInt(conversation));
            } catch (Refusal refusal) {
                refuse(refusal);
            } catch (SystemError gone) {
                LOG.debug("a caller left before its answer");
            } finally {
                socket.close();
                loop.execute(() -> {
                    share.served--;
                    drop();
                    serveNext();
                });
            }
        }

        private void refuse(Refusal refusal) {
            try {
                Answer answer = new Answer(socket, Span.ZERO);
                answer.stream(Frame.ERR).println("cgwarden: " + refusal.getMessage());
                answer.send(Frame.of(Frame.EXIT, List.of(Integer.toString(Status.REFUSED))));
            } catch (SystemError gone) {
                LOG.debug("a caller left before its refusal");
            }
        }

        private void stopReading() {
            deadline.cancel();
            if (watch != null) {
                watch.cancel();
            }
        }

        private void drop() {
            stopReading();
            socket.close();
            count(-1);
            share.bytes -= bytes;
            quietSince = System.nanoTime();
            if (share.connections == 0) {
                shares.remove(peer.uid());
            }
        }
    }
}

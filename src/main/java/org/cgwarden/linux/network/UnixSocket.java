package org.cgwarden.linux.network;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.IntConsumer;
import org.cgwarden.linux.Abi;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.Native;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Uid;
import org.jspecify.annotations.Nullable;

/** A Unix socket that never blocks unless it is asked to wait. */
public final class UnixSocket implements AutoCloseable {
    private static final int UNIX = 1;
    private static final int STREAM = 1;
    private static final int DATAGRAM = 2;
    private static final int SOCKET_LEVEL = 1;
    private static final int NO_SIGPIPE = 0x4000;
    private static final int LONGEST_PATH = 107;
    private static final int BACKLOG = 4096;
    private static final int FLAGS = Native.CLOEXEC | Native.NONBLOCK;

    private final Fd fd;

    private UnixSocket(int fd) {
        this.fd = new Fd(fd);
    }

    /** Who connected, as the kernel saw it. {@code pid} is null for a process outside this pid namespace. */
    public record Peer(Uid uid, @Nullable Pid pid) {}

    public static UnixSocket listen(Path path) {
        byte[] address = address(path.toString());
        return prepared(STREAM, fd -> {
            Native.checked(Native.C.bind(fd, address, address.length), "listen on " + path);
            Native.checked(Native.C.listen(fd, BACKLOG), "listen on " + path);
        });
    }

    public static UnixSocket connect(Path path) {
        return connected(STREAM, path.toString());
    }

    /** Sends one datagram, or fails at once. A name that begins with @ is an abstract one. */
    public static void sendDatagram(String name, String text) {
        try (UnixSocket socket = connected(DATAGRAM, name)) {
            socket.send(text.getBytes(UTF_8), Span.ZERO);
        }
    }

    private static UnixSocket connected(int type, String name) {
        byte[] address = address(name);
        return prepared(
                type, fd -> Native.checked(Native.C.connect(fd, address, address.length), "connect to " + name));
    }

    private static UnixSocket prepared(int type, IntConsumer preparation) {
        UnixSocket socket = new UnixSocket(Native.checked(Native.C.socket(UNIX, type | FLAGS, 0), "make a socket"));
        try {
            preparation.accept(socket.fd.number());
            return socket;
        } catch (SystemError failed) {
            socket.close();
            throw failed;
        }
    }

    private static byte[] address(String name) {
        byte[] path = (name.startsWith("@") ? "\0" + name.substring(1) : name).getBytes(UTF_8);
        if (path.length > LONGEST_PATH) {
            throw Refusal.ofNode(
                    "socket path " + Text.quote(name) + " is too long: give CGWARDEN_SOCKET at most 103 bytes");
        }
        return Native.struct(Short.BYTES + path.length)
                .putShort((short) UNIX)
                .put(path)
                .array();
    }

    public Fd fd() {
        return fd;
    }

    /** Empty if nobody is waiting. */
    public Optional<UnixSocket> accept() {
        int accepted = Native.C.accept4(fd.number(), 0, 0, FLAGS);
        if (accepted < 0 && Native.errno() == SystemError.EAGAIN) {
            return Optional.empty();
        }
        return Optional.of(new UnixSocket(Native.checked(accepted, "accept a connection")));
    }

    public Peer peer() {
        int[] credentials = new int[3];
        int[] length = {credentials.length * Integer.BYTES};
        Native.checked(
                Native.C.getsockopt(fd.number(), SOCKET_LEVEL, Abi.HERE.peerCredentials(), credentials, length),
                "identify a caller");
        return new Peer(
                new Uid(Integer.toUnsignedLong(credentials[1])), credentials[0] > 0 ? new Pid(credentials[0]) : null);
    }

    /** Any thread may call. The lock keeps the descriptor from being closed, and its number reused, during the call. */
    public synchronized boolean isPeerConnected() {
        return fd.number() >= 0 && !fd.await(Fd.PEER_CLOSED, Span.ZERO);
    }

    /** Sends everything, or fails once that has taken longer than the patience. */
    public void send(byte[] bytes, Span patience) {
        long start = System.nanoTime();
        byte[] rest = bytes;
        while (rest.length > 0) {
            long sent = Native.C.send(fd.number(), rest, rest.length, NO_SIGPIPE);
            if (sent >= 0) {
                rest = Arrays.copyOfRange(rest, (int) sent, rest.length);
            } else if (Native.errno() != SystemError.EAGAIN) {
                throw Native.failure("send");
            } else if (!fd.await(Fd.WRITABLE, patience.minus(new Span(System.nanoTime() - start)))) {
                throw Native.failure("send", SystemError.ETIMEDOUT);
            }
        }
    }

    @Override
    public synchronized void close() {
        fd.close();
    }
}

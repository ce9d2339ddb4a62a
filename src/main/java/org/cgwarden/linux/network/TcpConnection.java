package org.cgwarden.linux.network;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.host.Pid;

/**
 * A TCP connection to this node. If the client is on this node too, its process can be found. A file that cannot be
 * read counts as no match.
 */
public record TcpConnection(InetSocketAddress client, InetSocketAddress server) {
    private static final Splitter WORDS = Splitter.on(' ').omitEmptyStrings();
    private static final int INODE_FIELD = 9;
    private static final int MOST_DESCRIPTORS = 4096;

    /** Parses the client's address and port and then the server's, as in SSH_CONNECTION. No name is looked up. */
    public static Optional<TcpConnection> parse(String text) {
        List<String> words = WORDS.splitToList(text);
        try {
            return words.size() == 4
                    ? Optional.of(new TcpConnection(end(words.get(0), words.get(1)), end(words.get(2), words.get(3))))
                    : Optional.empty();
        } catch (IllegalArgumentException bad) {
            return Optional.empty();
        }
    }

    private static InetSocketAddress end(String address, String port) {
        return new InetSocketAddress(InetAddresses.forString(address.replaceFirst("%.*", "")), Integer.parseInt(port));
    }

    /** The client's socket as it shows in /proc/PID/fd, such as {@code socket:[1234]}. */
    public Optional<String> clientsSocket() {
        return socketIn(Path.of("/proc/net/tcp")).or(() -> socketIn(Path.of("/proc/net/tcp6")));
    }

    private Optional<String> socketIn(Path table) {
        try (Stream<String> lines = Files.lines(table)) {
            return lines.skip(1)
                    .map(WORDS::splitToList)
                    .filter(row -> row.size() > INODE_FIELD && is(row.get(1), client) && is(row.get(2), server))
                    .findFirst()
                    .map(row -> "socket:[" + row.get(INODE_FIELD) + "]");
        } catch (IOException | UncheckedIOException unknown) {
            return Optional.empty();
        }
    }

    /** The kernel prints an address as 32-bit words in the machine's byte order. */
    private static boolean is(String printed, InetSocketAddress end) {
        int colon = printed.indexOf(':');
        if (Integer.parseInt(printed.substring(colon + 1), 16) != end.getPort()) {
            return false;
        }
        ByteBuffer address = ByteBuffer.allocate(colon / 2).order(ByteOrder.nativeOrder());
        Splitter.fixedLength(8)
                .split(printed.substring(0, colon))
                .forEach(word -> address.putInt(Integer.parseUnsignedInt(word, 16)));
        try {
            return InetAddress.getByAddress(address.array()).equals(end.getAddress());
        } catch (UnknownHostException badLength) {
            return false;
        }
    }

    public static boolean isHeldBy(String socket, Pid process) {
        return !ProcessTable.openFiles(process, MOST_DESCRIPTORS, socket::equals)
                .isEmpty();
    }
}

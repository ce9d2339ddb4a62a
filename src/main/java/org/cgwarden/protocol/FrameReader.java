package org.cgwarden.protocol;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.network.UnixSocket;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;

/**
 * Collects one frame from bytes that arrive in pieces. Its buffer grows with the bytes that have arrived, not with the
 * length that the frame claims.
 */
final class FrameReader {
    private final char expected;
    private final ByteArrayOutputStream received = new ByteArrayOutputStream(256);
    private int length = -1;

    FrameReader(char expected) {
        this.expected = expected;
    }

    /** Empty while more is to come. */
    Optional<Frame> add(byte[] bytes, int count) {
        received.write(bytes, 0, count);
        if (length < 0 && received.size() >= Frame.HEAD) {
            ByteBuffer head = ByteBuffer.wrap(received.toByteArray());
            if (head.get() != expected) {
                throw Request.malformed();
            }
            length = head.getInt();
            if (length < 0 || length > Frame.LARGEST) {
                throw Refusal.ofRequest(
                        "the request is larger than " + new Size(Frame.LARGEST) + ": shorten the options");
            }
        }
        if (length < 0 || received.size() < Frame.HEAD + length) {
            return Optional.empty();
        }
        return Optional.of(
                new Frame(expected, Arrays.copyOfRange(received.toByteArray(), Frame.HEAD, Frame.HEAD + length)));
    }

    /** Reads the bytes that the socket has now. Fails if the other end has gone. */
    Optional<Frame> readFrom(UnixSocket socket) {
        byte[] buffer = new byte[1024];
        for (int count = socket.fd().read(buffer);
                count >= 0;
                count = socket.fd().read(buffer)) {
            if (count == 0) {
                throw new SystemError("the caller has gone", SystemError.EPIPE);
            }
            Optional<Frame> frame = add(buffer, count);
            if (frame.isPresent()) {
                return frame;
            }
        }
        return Optional.empty();
    }

    int size() {
        return received.size();
    }
}

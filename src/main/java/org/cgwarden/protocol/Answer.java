package org.cgwarden.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Comparators;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.cgwarden.linux.network.UnixSocket;
import org.cgwarden.model.Span;

/**
 * The frames that go back to a launcher. A short answer is sent in one write, and a long answer piece by piece.
 *
 * <p>A caller that does not read holds a thread, so its time is limited: 10 s, plus a second for each megabyte that it
 * has read, and no pause of 10 s.
 */
final class Answer {
    private static final int SEND_AT = 32 << 10;

    /** Each megabyte that a caller reads earns it another second, so that no answer is too long to be read in time. */
    private static final long NANOS_A_BYTE = 1000;

    private final UnixSocket socket;
    private final Span patience;
    private final ByteArrayOutputStream pending = new ByteArrayOutputStream(256);
    private final Map<Character, PrintWriter> streams = new HashMap<>();

    /** How much longer the caller may keep the agent waiting. */
    private Span patienceLeft;

    Answer(UnixSocket socket, Span patience) {
        this.socket = socket;
        this.patience = patience;
        patienceLeft = patience;
    }

    PrintWriter stream(char type) {
        return streams.computeIfAbsent(
                type, unused -> new PrintWriter(new OutputStreamWriter(new Framing(type), UTF_8)));
    }

    void add(char type, String... fields) {
        pending.writeBytes(Frame.of(type, List.of(fields)).encoded());
    }

    /** Sends everything that is pending, and then that frame. */
    void send(Frame frame) {
        streams.values().forEach(PrintWriter::flush);
        pending.writeBytes(frame.encoded());
        sendPending();
    }

    private void sendPending() {
        long start = System.nanoTime();
        Span earned = Span.ZERO;
        try {
            socket.send(pending.toByteArray(), patienceLeft);
            earned = new Span(pending.size() * NANOS_A_BYTE);
        } finally {
            pending.reset();
            Span waited = new Span(System.nanoTime() - start);
            patienceLeft = Comparators.min(patience, patienceLeft.plus(earned).minus(waited));
        }
    }

    private final class Framing extends OutputStream {
        private final char type;

        Framing(char type) {
            this.type = type;
        }

        @Override
        public void write(int oneByte) {
            write(new byte[] {(byte) oneByte}, 0, 1);
        }

        /**
         * Throws an unchecked exception on failure, which stops the command. PrintWriter would swallow an IOException.
         */
        @Override
        public void write(byte[] bytes, int offset, int length) {
            pending.writeBytes(new Frame(type, Arrays.copyOfRange(bytes, offset, offset + length)).encoded());
            if (pending.size() >= SEND_AT) {
                sendPending();
            }
        }
    }
}

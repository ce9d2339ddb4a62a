package org.cgwarden.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;

/**
 * One message on the socket: a type byte, a big-endian length of four bytes, and a payload. The launcher's wire.h
 * describes the conversation. A launcher skips a type that it does not know.
 */
@SuppressWarnings("ArrayRecordComponent") // Frames are never compared.
public record Frame(char type, byte[] payload) {
    static final char REQUEST = 'Q';
    static final char VALUES = 'A';
    static final char OUT = 'O';
    static final char ERR = 'E';
    static final char GET_VARIABLES = 'G';
    static final char SET_VARIABLE = 'V';
    static final char USER = 'U';
    static final char WATCH_AGENT = 'W';
    static final char BIRTHPLACE = 'B';
    static final char TASK_FILE = 'T';
    static final char JOIN_WAIVED = 'J';
    static final char SPAWN = 'S';
    static final char PROCEED = 'P';
    static final char EXIT = 'X';
    static final char TURNED_AWAY = 'L';

    static final int HEAD = 5;

    /**
     * The most that a launcher may send in one frame, which bounds a request's memory. The command after {@code --} is
     * never sent, so it may be longer.
     */
    static final int LARGEST = 256 << 10;

    /** More fields than any launcher sends. The rest stays unsplit, to save the event thread's time and memory. */
    private static final int MOST_FIELDS = 512;

    /** Each field ends with a zero byte. */
    static Frame of(char type, Collection<String> fields) {
        StringBuilder text = new StringBuilder();
        fields.forEach(field -> text.append(field).append('\0'));
        return new Frame(type, text.toString().getBytes(UTF_8));
    }

    List<String> fields() {
        List<String> parts = Splitter.on('\0').limit(MOST_FIELDS).splitToList(new String(payload, UTF_8));
        return parts.subList(0, parts.size() - 1);
    }

    public byte[] encoded() {
        return ByteBuffer.allocate(HEAD + payload.length)
                .put((byte) type)
                .putInt(payload.length)
                .put(payload)
                .array();
    }
}

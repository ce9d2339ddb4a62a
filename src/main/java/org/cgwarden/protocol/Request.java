package org.cgwarden.protocol;

import com.google.common.base.CharMatcher;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.RequestId;

/**
 * A launcher's request. A launcher may send it again under the same id, to the next agent too, and it takes effect only
 * once. Launchers outlive upgrades, so every later agent must go on reading version 1, and may send a new kind of frame
 * only where a flag allows it.
 *
 * @param askedAt when the request was first sent, on the monotonic clock
 * @param flags t: standard output is a terminal; c: a command follows {@code --}; r: the request was sent before; b:
 *     the launcher knows {@link Frame#JOIN_WAIVED}; a number: the terminal's width
 */
public record Request(Kind kind, RequestId id, Span askedAt, String flags, List<String> words) {
    private static final String VERSION = "cgwarden/1";
    private static final int FIXED_FIELDS = 5;
    /** Bounds the work of parsing a request. The command after {@code --} does not count, as it is never sent. */
    private static final int MOST_WORDS = 256;

    public enum Kind implements Keyword {
        /** The words before {@code --}. For {@code run} and {@code exec}, the answer is a {@link CommandHandle}. */
        COMMAND,
        /** The launcher's child shows the handle, is moved into the job, and gets its variables. */
        JOIN,
        /** Names the child of a {@code run} that did not have to join. */
        BORN,
        /** The launcher reports its child's wait status, and gets the status and the message to give. */
        ENDED,
        /** Finds the new agent after an agent that was started on demand has died. */
        PING,
        /** A resident agent asks an agent that was started on demand to exit. */
        YIELD
    }

    static Request decode(Frame frame) {
        List<String> fields = frame.fields();
        if (fields.size() < FIXED_FIELDS) {
            throw malformed();
        }
        if (!fields.get(0).equals(VERSION)) {
            throw Refusal.ofNode("the launcher speaks " + Text.quote(fields.get(0)) + " and the agent " + VERSION
                    + ": restart the agent");
        }
        Long askedAt = Longs.tryParse(fields.get(3));
        if (askedAt == null || askedAt < 0) {
            throw malformed();
        }
        if (fields.size() > FIXED_FIELDS + MOST_WORDS) {
            throw Refusal.ofRequest("the request has more than " + MOST_WORDS + " words: put -- before a command");
        }
        return new Request(
                Keyword.parse(Kind.class, fields.get(1)),
                new RequestId(fields.get(2)),
                new Span(askedAt),
                fields.get(4),
                fields.subList(FIXED_FIELDS, fields.size()));
    }

    static Refusal malformed() {
        return Refusal.ofRequest("this is not a cgwarden request: use the launcher that came with cgwarden");
    }

    public Frame encode() {
        List<String> fields =
                new ArrayList<>(List.of(VERSION, kind.word(), id.hex(), Long.toString(askedAt.nanos()), flags));
        fields.addAll(words);
        return Frame.of(Frame.REQUEST, fields);
    }

    /** The command's name, or the empty string if the request is of another kind. */
    String command() {
        return kind == Kind.COMMAND && !words.isEmpty() ? words.get(0) : "";
    }

    /** Whether the request reports an end. Such a request is served even if its caller has left. */
    boolean outlivesCaller() {
        return kind == Kind.ENDED || command().equals("end");
    }

    int columns() {
        return Objects.requireNonNullElse(
                Ints.tryParse(CharMatcher.inRange('0', '9').retainFrom(flags)), 0);
    }

    boolean has(char flag) {
        return flags.indexOf(flag) >= 0;
    }
}

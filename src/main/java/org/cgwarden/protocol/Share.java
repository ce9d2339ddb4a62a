package org.cgwarden.protocol;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.Uid;

/**
 * How much of the agent one user holds, and may hold. The bounds keep one user from taking the descriptors, heap and
 * threads that the other users' jobs need. Only the event thread uses this class.
 */
final class Share<C> {
    /** The most connections of one user. This bound and the next two do not apply to root. */
    private static final int CONNECTIONS = 128;
    /** Queries may take only half of the connections, so that the user's hooks can still connect. */
    private static final int QUERIES = CONNECTIONS / 2;
    /** The most bytes that one user's unfinished requests may take in the heap. */
    private static final int BYTES = 1 << 20;
    /** How many requests of one lane are served at a time for an ordinary user, and how many queries for root. */
    private static final int SERVED = 4;
    /** How many queries are served at a time for any user but root. A query can keep a CPU busy for seconds. */
    private static final int QUERIES_SERVED = 2;
    /** How many starts are served at a time for root or a trusted account. The others wait their turn. */
    private static final int STARTS_SERVED = 64;

    /** The kinds of request. A request waits only for its own user's other requests in the same lane. */
    enum Lane {
        /** A query may read the whole history. */
        QUERIES,
        /** A summary may wait for a scheduler, and a job's end waits for the summary. */
        SUMMARIES,
        /**
         * Starts without {@code --from}, which never wait for a scheduler. Thousands at once would fill the heap, and
         * starve the event thread.
         */
        STARTS,
        JOINS,
        EXITS,
        OTHERS;

        static Lane of(Request request) {
            return switch (request.command()) {
                case "status", "report", "history", "suggest" -> QUERIES;
                case "summary" -> SUMMARIES;
                case "run", "start" ->
                    request.words().stream().anyMatch(word -> word.startsWith("--from")) ? OTHERS : STARTS;
                default ->
                    switch (request.kind()) {
                        case JOIN, BORN -> JOINS;
                        case ENDED -> EXITS;
                        default -> OTHERS;
                    };
            };
        }
    }

    final Uid uid;

    /** Connections whose requests are unfinished or wait their turn, oldest first. */
    final Set<C> unserved = new LinkedHashSet<>();

    final Multiset<Lane> served = EnumMultiset.create(Lane.class);
    int queries;
    long bytes;

    /** Whether the user is trusted. False until a worker has asked the name service. */
    boolean trusted;

    Share(Uid uid) {
        this.uid = uid;
    }

    int connections() {
        return unserved.size() + served.size();
    }

    /** A trusted account acts for many jobs, which must not wait for each other. */
    boolean hasRoomIn(Lane lane) {
        if (lane == Lane.QUERIES) {
            return served.count(lane) < (uid.isRoot() ? SERVED : QUERIES_SERVED);
        }
        if (!uid.isRoot() && !trusted) {
            return served.count(lane) < SERVED;
        }
        return lane != Lane.STARTS || served.count(lane) < STARTS_SERVED;
    }

    /** Describes the bound that the user has passed. Empty if there is none. */
    Optional<String> excess() {
        if (uid.isRoot()) {
            return Optional.empty();
        }
        if (connections() > CONNECTIONS) {
            return Optional.of("this user holds " + CONNECTIONS + " connections");
        }
        if (queries > QUERIES) {
            return Optional.of("this user has " + QUERIES + " queries under way");
        }
        return bytes > BYTES ? Optional.of("this user's requests take " + new Size(BYTES)) : Optional.empty();
    }
}

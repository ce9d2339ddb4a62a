package org.cgwarden.record;

import java.util.Optional;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Uid;
import org.jspecify.annotations.Nullable;

/**
 * What the stores share while they answer one command: whose records the command may see, the memory that it holds, and
 * why its answer may lack records. The same heap holds the running jobs, so a query must reserve memory for everything
 * that grows with the number of records.
 */
public final class Query implements AutoCloseable {
    private static final long MIB = 1 << 20;

    /** Each query has this much for itself, so large queries never block a small query. */
    private static final long OWN_BYTES = MIB;

    /** Beyond their own bytes, all queries share this much. Owners get a smaller part, which leaves room for root. */
    private static final long SHARED_BYTES = 48 * MIB;

    private static final long OWNERS_SHARED_BYTES = 32 * MIB;

    /** Static because all queries share one heap. The class's lock guards this field. */
    private static long sharedInUse;

    private final @Nullable Uid onlyOwner;
    private long reserved;
    private volatile @Nullable String failure;
    private volatile @Nullable String omission;

    /** With no owner, the query sees everybody's records. */
    public Query(@Nullable Uid onlyOwner) {
        this.onlyOwner = onlyOwner;
    }

    public @Nullable Uid onlyOwner() {
        return onlyOwner;
    }

    /** Throws a {@link Refusal} if there is no room. A negative amount gives memory back. */
    public void reserve(long bytes) {
        synchronized (Query.class) {
            long others = sharedInUse - Math.max(0, reserved - OWN_BYTES);
            long share = Math.max(0, reserved + bytes - OWN_BYTES);
            long most = onlyOwner == null ? SHARED_BYTES : OWNERS_SHARED_BYTES;
            if (bytes > 0 && share > 0 && others + share > most) {
                // Give all memory back at once, so that the queries which compete with this query are not refused too.
                close();
                throw Refusal.ofNode(
                        share > most
                                ? "the answer needs more than " + new Size(most) + " of memory: ask for fewer jobs"
                                : "the agent is busy with other large answers: try again, or ask on a login node");
            }
            reserved += bytes;
            sharedInUse = others + share;
        }
    }

    /** Notes that a store cannot be read. {@code store} is such as "the archive /mnt/jobs". */
    public void failed(String store, String cause) {
        failure = Text.printable("cannot read " + store + " (" + cause + ")");
    }

    /** Notes that a store has left out a record that is damaged, implausible, or of a later format. */
    public void leftOut(String where) {
        omission = Text.printable("some records cannot be read and are left out, such as in " + where);
    }

    public Optional<String> failure() {
        return Optional.ofNullable(failure);
    }

    public Optional<String> omission() {
        return Optional.ofNullable(omission);
    }

    @Override
    public void close() {
        reserve(-reserved);
    }
}

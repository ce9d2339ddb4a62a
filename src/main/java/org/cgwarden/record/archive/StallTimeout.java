package org.cgwarden.record.archive;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Optional;
import org.apache.commons.io.function.IOSupplier;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Span;
import org.cgwarden.tools.TimedCalls;

/** Runs file operations on another thread, and leaves it behind once it stops making progress, as on a dead NFS mount. */
final class StallTimeout {
    /** Room for every query that can run at once, and for some more that hang. */
    private static final TimedCalls<Optional<JobRecord>> CALLS = new TimedCalls<>("archive-reader", 24);

    private final Span limit;
    private Span progressAt = Span.ZERO;
    private boolean givenUp;

    StallTimeout(Span limit) {
        this.limit = limit;
    }

    @CanIgnoreReturnValue
    Optional<JobRecord> call(IOSupplier<Optional<JobRecord>> work) throws IOException {
        step(() -> {});
        try {
            return CALLS.start(new Object(), work).awaitUntil(this::deadline);
        } catch (InterruptedIOException stalled) {
            giveUp();
            throw stalled;
        }
    }

    /** For the work to call: counts as progress, and runs the step only while the caller still waits. */
    synchronized void step(Runnable step) throws IOException {
        if (givenUp) {
            throw new IOException("it does not answer");
        }
        step.run();
        progressAt = Span.sinceBoot();
    }

    private synchronized Span deadline() {
        return progressAt.plus(limit);
    }

    private synchronized void giveUp() {
        givenUp = true;
    }
}

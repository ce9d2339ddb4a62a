package org.cgwarden.supervisor;

import com.google.common.base.Throwables;
import java.util.concurrent.CompletionException;

/** Unwraps what went wrong in a future. */
final class Failures {
    private Failures() {}

    static RuntimeException causeOf(Throwable failure) {
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        Throwables.throwIfInstanceOf(cause, Error.class);
        return cause instanceof RuntimeException unchecked ? unchecked : new IllegalStateException(cause);
    }
}

package org.cgwarden.tools;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/** Logs each fault once, until it has been cleared. A key tells one fault from another. Any thread may call. */
public final class LogOnce {
    private static final int MOST_FAULTS = 1000;

    private final Logger log;
    private final Set<Object> faults = ConcurrentHashMap.newKeySet();

    public LogOnce(Logger log) {
        this.log = log;
    }

    public void warn(Object key, String format, @Nullable Object... arguments) {
        if (isNew(key)) {
            log.warn(format, arguments);
        }
    }

    public void error(Object key, String format, @Nullable Object... arguments) {
        if (isNew(key)) {
            log.error(format, arguments);
        }
    }

    /** The fault is over, and will be logged if it returns. Returns whether it had been logged. */
    @CanIgnoreReturnValue
    public boolean clear(Object key) {
        return faults.remove(key);
    }

    /** Returns whether any fault had been logged. */
    @CanIgnoreReturnValue
    public boolean clearAll() {
        return faults.removeIf(any -> true);
    }

    /**
     * When too many faults are remembered, all are forgotten: a line too many is better than a fault that is never
     * logged.
     */
    private boolean isNew(Object key) {
        if (faults.size() >= MOST_FAULTS && !faults.contains(key)) {
            faults.clear();
        }
        return faults.add(key);
    }
}

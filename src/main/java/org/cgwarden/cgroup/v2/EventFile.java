package org.cgwarden.cgroup.v2;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.jspecify.annotations.Nullable;

/** An open {@code memory.events} or {@code memory.events.local}, which wakes the event loop when a counter changes. */
final class EventFile implements AutoCloseable {
    private final Fd file;
    private EventLoop.@Nullable Watch watch;
    private Map<String, Long> counters = Map.of();

    private EventFile(Fd file) {
        this.file = file;
    }

    /** Empty if the kernel has no such file, or the cgroup is gone. */
    static Optional<EventFile> open(Path path) {
        try {
            return Optional.of(new EventFile(Fd.toRead(path)));
        } catch (SystemError error) {
            if (error.isGone()) {
                return Optional.empty();
            }
            throw error;
        }
    }

    /** The handler must call {@link #read}, because only a read clears the notification. */
    synchronized void listen(EventLoop loop, Runnable handler) {
        watch = loop.watch(file, Fd.PRIORITY, handler);
    }

    /** The counters now or, once the cgroup is gone, as they were last seen. */
    synchronized Map<String, Long> read() {
        if (file.number() >= 0) {
            try {
                counters = KernelFiles.table(file.reread());
            } catch (SystemError error) {
                if (!error.isGone()) {
                    throw error;
                }
                // The file of a removed cgroup would wake the loop for ever.
                close();
            }
        }
        return counters;
    }

    @Override
    public synchronized void close() {
        if (watch != null) {
            watch.cancel();
        }
        file.close();
    }
}

package org.cgwarden.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.BiMap;
import com.google.common.collect.HashBiMap;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Set;

/** Reports changes in some directories. Unlike with a WatchService, a caller can read all pending events on demand. */
@SuppressWarnings("ByteBufferBackingArray") // The buffer is a whole array.
public final class Inotify {
    public static final int WRITTEN = 0x2;
    public static final int MADE = 0x100;
    public static final int REMOVED = 0x200;

    private static final int OVERFLOW = 0x4000;
    private static final int HEAD = 16;

    public interface Listener {
        /** {@code what} is one of the three constants. */
        void heard(int what, Path path);

        /** The kernel's queue was full, and some events are lost. */
        void overflowed();
    }

    private final Fd queue =
            new Fd(Native.checked(Native.C.inotify_init1(Native.CLOEXEC | Native.NONBLOCK), "make an inotify queue"));
    private final BiMap<Integer, Path> watched = HashBiMap.create();
    private final ByteBuffer events = Native.struct(8192);
    private final Listener listener;

    public Inotify(EventLoop loop, Listener listener) {
        this.listener = listener;
        loop.watch(queue, Fd.READABLE, this::drain);
    }

    /** Returns false if the directory is gone. */
    public boolean watch(Path directory, int what) {
        int id = Native.C.inotify_add_watch(queue.number(), Native.string(directory), what);
        int errno = id < 0 ? Native.errno() : 0;
        if (errno != 0 && errno != SystemError.ENOENT) {
            throw Native.failure("watch " + directory + " (see fs.inotify.max_user_watches)", errno);
        }
        if (errno == 0 && !Objects.equals(watched.inverse().get(directory), id)) {
            forget(directory);
            watched.forcePut(id, directory);
        }
        return errno == 0;
    }

    /** Call this for a removed cgroup too. The kernel would keep the watch, and with it the cgroup's memory. */
    public void forget(Path directory) {
        Integer id = watched.inverse().remove(directory);
        if (id != null) {
            Native.C.inotify_rm_watch(queue.number(), id);
        }
    }

    public Set<Path> directories() {
        return Set.copyOf(watched.values());
    }

    /** Tells the listener of all that has happened so far. */
    public void drain() {
        for (int length = queue.read(events.array()); length > 0; length = queue.read(events.array())) {
            for (int at = 0; at < length; at += HEAD + events.getInt(at + 12)) {
                Path directory = watched.get(events.getInt(at));
                int what = events.getInt(at + 4);
                String name = new String(events.array(), at + HEAD, events.getInt(at + 12), UTF_8).trim();
                if ((what & OVERFLOW) != 0) {
                    listener.overflowed();
                } else if (directory != null && !name.isEmpty()) {
                    listener.heard(what & (WRITTEN | MADE | REMOVED), directory.resolve(name));
                }
            }
        }
    }
}

package org.cgwarden.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.cgwarden.model.Span;

/** An open file descriptor that children do not inherit. Closing it twice is harmless. */
@SuppressWarnings("ByteBufferBackingArray") // A struct is always a whole array.
public final class Fd implements AutoCloseable {
    public static final int READABLE = 0x1;
    public static final int PRIORITY = 0x2;
    public static final int WRITABLE = 0x4;
    public static final int PEER_CLOSED = 0x2000;

    /** Makes the event loop report the descriptor only once. */
    public static final int ONCE = 1 << 30;

    private static final ThreadLocal<byte[]> READ_BUFFER = ThreadLocal.withInitial(() -> new byte[2048]);
    private static final int OPEN_FILES = 7;
    private static final int MOST_KEPT_FREE = 256;
    private static final int CURRENT_DIRECTORY = -100;
    private static final int WRITE_ONLY = 1;
    private static final int CREATE = 0x40;
    private static final int NO_CONTROLLING_TERMINAL = 0x100;
    private static final int PATH_ONLY = 0x200000;
    private static final int LOCK_AT_ONCE = 2 | 4;

    // Places and values in a struct linux_dirent64.
    private static final int ENTRY_LENGTH = 16;
    private static final int ENTRY_TYPE = 18;
    private static final int DIRECTORY = 4;
    private static final int PLAIN_FILE = 8;

    private final AtomicInteger number;

    public Fd(int number) {
        this.number = new AtomicInteger(number);
    }

    public static Fd toRead(Path path) {
        return open(path, Native.NONBLOCK);
    }

    public static Fd toWrite(Path path) {
        return open(path, WRITE_ONLY);
    }

    /** Pins a file without opening it, which for a device or a pipe could block or have effects. */
    public static Fd toPoint(Path path) {
        return open(path, PATH_ONLY);
    }

    /** Opens a lock file. A new file gets mode 600, so that no other user can open it and take the lock. */
    public static Fd toLock(Path path) {
        return open(path, CREATE);
    }

    public static Fd eventCounter() {
        return new Fd(Native.checked(Native.C.eventfd(0, Native.CLOEXEC | Native.NONBLOCK), "make an eventfd"));
    }

    /**
     * Whether this process is so near its limit on descriptors that it should keep no further one open for long. The
     * test relies on a new descriptor getting the lowest free number.
     */
    public static boolean areScarce() {
        long limit = limit();
        try (Fd lowest = eventCounter()) {
            return limit - lowest.number() < Math.min(limit / 2, MOST_KEPT_FREE);
        } catch (SystemError none) {
            return true;
        }
    }

    /** How many descriptors this process may have open. */
    public static long limit() {
        long[] limit = new long[2];
        Native.C.getrlimit(OPEN_FILES, limit);
        return limit[0];
    }

    private static Fd open(Path path, int flags) {
        long fd = Native.C.syscall(
                Abi.HERE.openat(), CURRENT_DIRECTORY, Native.string(path), flags | Native.CLOEXEC, 0600);
        if (fd < 0) {
            int errno = Native.errno();
            throw Native.failure("open " + path, errno);
        }
        return new Fd((int) fd);
    }

    public int number() {
        return number.get();
    }

    /** A path that leads to this very file, even if the file has been renamed. */
    public Path path() {
        return Path.of("/proc/self/fd/" + number());
    }

    /** Writes what the file takes without waiting, and drops the rest. */
    public void writeAtOnce(byte[] bytes) {
        try (Fd opened = open(path(), WRITE_ONLY | Native.NONBLOCK | NO_CONTROLLING_TERMINAL)) {
            Native.C.write(opened.number(), bytes, bytes.length);
        }
    }

    /** Returns the count of bytes read, 0 at the end, or -1 if there are none yet. */
    public int read(byte[] buffer) {
        long count = Native.C.read(number(), buffer, buffer.length);
        if (count < 0 && Native.errno() != SystemError.EAGAIN && Native.errno() != SystemError.EINTR) {
            throw Native.failure("read");
        }
        return (int) count;
    }

    /** Everything from the start of the file. */
    public String reread() {
        Native.C.lseek(number(), 0, 0);
        return readRest();
    }

    String readRest() {
        byte[] buffer = READ_BUFFER.get();
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        for (int count = read(buffer); count > 0; count = read(buffer)) {
            text.write(buffer, 0, count);
        }
        return text.toString(UTF_8);
    }

    /**
     * The entries of this directory that are not plain files. The value is true for a known directory, and false for an
     * entry that may lead to one.
     */
    Map<String, Boolean> folders() {
        Map<String, Boolean> found = new LinkedHashMap<>();
        ByteBuffer entries = ByteBuffer.wrap(READ_BUFFER.get()).order(ByteOrder.nativeOrder());
        byte[] bytes = entries.array();
        int length;
        while ((length = Native.checked(
                        Native.C.syscall(Abi.HERE.getdents(), number(), bytes, bytes.length), "list a directory"))
                > 0) {
            for (int at = 0; at < length; at += entries.getShort(at + ENTRY_LENGTH)) {
                int start = at + ENTRY_TYPE + 1;
                int end = start;
                while (bytes[end] != 0) {
                    end++;
                }
                if (bytes[at + ENTRY_TYPE] != PLAIN_FILE) {
                    found.put(new String(bytes, start, end - start, UTF_8), bytes[at + ENTRY_TYPE] == DIRECTORY);
                }
            }
        }
        found.keySet().removeAll(Set.of(".", ".."));
        return found;
    }

    /** Takes what an eventfd or a timerfd has counted since the last call. */
    public long takeCount() {
        ByteBuffer count = Native.struct(Long.BYTES);
        return read(count.array()) == Long.BYTES ? count.getLong() : 0;
    }

    void addCount() {
        Native.C.write(number(), Native.struct(Long.BYTES).putLong(1).array(), Long.BYTES);
    }

    /** Waits for one of the events, an error or a hang-up. Returns false if the time passes first. */
    public boolean await(int events, Span timeout) {
        byte[] request =
                Native.struct(8).putInt(number()).putShort((short) events).array();
        int ready;
        do {
            ready = Native.C.poll(request, 1, (int) TimeUnit.NANOSECONDS.toMillis(timeout.nanos()));
        } while (ready < 0 && Native.errno() == SystemError.EINTR);
        return Native.checked(ready, "poll") > 0;
    }

    /**
     * Takes an exclusive lock, which lasts until this descriptor is closed. Returns false if another process holds it.
     */
    public boolean tryLock() {
        if (Native.C.flock(number(), LOCK_AT_ONCE) == 0) {
            return true;
        }
        if (Native.errno() != SystemError.EAGAIN) {
            throw Native.failure("lock");
        }
        return false;
    }

    @Override
    public void close() {
        int fd = number.getAndSet(-1);
        if (fd >= 0) {
            Native.C.close(fd);
        }
    }
}

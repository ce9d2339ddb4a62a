package org.cgwarden.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.cgwarden.model.Size;

/** The files of cgroupfs, procfs and sysfs. A write is one write(2), and a failure keeps path, value and errno. */
public final class KernelFiles {
    private KernelFiles() {}

    public static String read(Path file) {
        try (Fd fd = Fd.toRead(file)) {
            return fd.readRest().strip();
        }
    }

    /**
     * Empty if the kernel has no such file. Any other failure is thrown, because it does not show that the file is
     * gone.
     */
    public static Optional<String> tryRead(Path file) {
        try {
            return Optional.of(read(file));
        } catch (SystemError error) {
            if (error.isGone() || error.is(SystemError.EOPNOTSUPP)) {
                return Optional.empty();
            }
            throw error;
        }
    }

    /** Empty after any failure. Use it only for figures that decide nothing, and so may be unknown. */
    public static String readOrEmpty(Path file) {
        try {
            return read(file);
        } catch (SystemError unknown) {
            return "";
        }
    }

    /** Where a symbolic link points. Empty after any failure. */
    public static Optional<String> link(Path file) {
        try {
            return Optional.of(Files.readSymbolicLink(file).toString());
        } catch (IOException unknown) {
            return Optional.empty();
        }
    }

    /** The names in a directory. None after any failure. */
    public static Stream<String> names(Path directory) {
        return Stream.ofNullable(directory.toFile().list()).flatMap(Stream::of);
    }

    /** False only if the kernel says that the file does not exist. */
    public static boolean mayExist(Path file) {
        return Native.C.access(Native.string(file), 0) == 0 || Native.errno() != SystemError.ENOENT;
    }

    /** A file that holds one number. Empty if it is not there or holds anything else. */
    public static Optional<Long> number(Path file) {
        return tryRead(file).map(Longs::tryParse).filter(value -> value >= 0);
    }

    public static Optional<Size> size(Path file) {
        return number(file).map(Size::new);
    }

    /** As {@link #number}, but "max" gives the largest long, which the model's amounts take as unlimited. */
    public static Optional<Long> limit(Path file) {
        return tryRead(file)
                .map(text -> text.equals("max") ? Long.valueOf(Long.MAX_VALUE) : Longs.tryParse(text))
                .filter(value -> value >= 0);
    }

    /** A file of "key number" lines. Lines of any other shape are left out. */
    public static Map<String, Long> table(Path file) {
        return table(tryRead(file).orElse(""));
    }

    public static Map<String, Long> table(String text) {
        Map<String, Long> values = new HashMap<>();
        for (String line : Splitter.on('\n').split(text)) {
            int space = line.indexOf(' ');
            Long value = Longs.tryParse(line.substring(space + 1));
            if (space > 0 && value != null && value >= 0) {
                values.put(line.substring(0, space), value);
            }
        }
        return values;
    }

    public static void write(Path file, Object value) {
        // The newline makes an empty value a write that the kernel sees.
        byte[] bytes = (value + "\n").getBytes(UTF_8);
        try (Fd fd = Fd.toWrite(file)) {
            while (Native.C.write(fd.number(), bytes, bytes.length) < 0) {
                int errno = Native.errno();
                if (errno != SystemError.EINTR) {
                    throw Native.failure("write " + value + " to " + file, errno);
                }
            }
        }
    }

    /** Returns whether the write succeeded. */
    public static boolean tryWrite(Path file, Object value) {
        try {
            write(file, value);
            return true;
        } catch (SystemError refused) {
            return false;
        }
    }

    /** Returns false if the directory already exists. */
    public static boolean makeDirectory(Path directory) {
        if (Native.C.mkdir(Native.string(directory), 0755) == 0) {
            return true;
        }
        int errno = Native.errno();
        if (errno == SystemError.ENOSPC || errno == SystemError.EAGAIN) {
            throw new SystemError(
                    "cannot create " + directory
                            + ": the kernel has no cgroup left: remove unused ones, or drop the caches that keep removed ones alive",
                    errno);
        }
        if (errno != SystemError.EEXIST) {
            throw Native.failure("create " + directory, errno);
        }
        return false;
    }

    /** Does nothing to a directory that is gone. */
    public static void makeSticky(Path directory) {
        int errno = Native.C.chmod(Native.string(directory), 01755) == 0 ? 0 : Native.errno();
        if (errno != 0 && errno != SystemError.ENOENT) {
            throw Native.failure("mark " + directory, errno);
        }
    }

    /** Returns whether the directory is gone. */
    public static boolean removeDirectory(Path directory) {
        return Native.C.rmdir(Native.string(directory)) == 0 || Native.errno() == SystemError.ENOENT;
    }

    /** Empty if the directory is gone. */
    public static List<Path> subdirectories(Path directory) {
        if (isLeaf(directory)) {
            return List.of();
        }
        // Java's own listing would have to look at each of a cgroup's many files.
        try (Fd listing = Fd.toRead(directory)) {
            List<Path> found = new ArrayList<>();
            listing.folders().forEach((name, known) -> {
                if (known || Files.isDirectory(directory.resolve(name))) {
                    found.add(directory.resolve(name));
                }
            });
            return found;
        } catch (SystemError failed) {
            if (mayExist(directory)) {
                throw failed;
            }
            return List.of();
        }
    }

    /** A directory with two links has no subdirectory. Counting links is cheaper than listing. */
    public static boolean isLeaf(Path directory) {
        try {
            return Files.getAttribute(directory, "unix:nlink").equals(2);
        } catch (IOException unknown) {
            return false;
        }
    }

    /** The directory and all directories beneath it, parents first. */
    public static List<Path> tree(Path directory) {
        List<Path> all = new ArrayList<>(List.of(directory));
        for (int next = 0; next < all.size(); next++) {
            all.addAll(subdirectories(all.get(next)));
        }
        return all;
    }
}

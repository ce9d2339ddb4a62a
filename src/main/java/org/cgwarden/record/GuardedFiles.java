package org.cgwarden.record;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HexFormat;
import java.util.Set;
import org.apache.commons.io.function.IOFunction;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.host.Uid;
import org.cgwarden.tools.TimedCalls;

/**
 * Makes files for a job's owner in directories that only the agent can change, so that no user can plant a link there.
 */
public final class GuardedFiles {
    private static final int LONGEST_NAME = 200;
    private static final TimedCalls<FileChannel> OPENINGS = new TimedCalls<>("opening", 1024);

    private GuardedFiles() {}

    /** Makes the directory with those permissions, or checks the one that is there. */
    public static Path directory(Path path, String permissions) throws IOException {
        if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
            try {
                Files.createDirectory(
                        path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions)));
                // The umask may have removed some permissions.
                Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(permissions));
            } catch (FileAlreadyExistsException e) {
                return checked(path);
            }
        }
        return checked(path);
    }

    private static Path checked(Path path) throws IOException {
        Inode found = Inode.of(path);
        if (!found.isDirectory() || !found.isGuarded()) {
            throw new IOException(path + " is not a directory that only root can change: remove or repair it");
        }
        return path;
    }

    /** Opens or makes a file that nobody else can read. */
    public static FileChannel openPrivate(Path path) throws IOException {
        return FileChannel.open(
                path,
                Set.of(
                        StandardOpenOption.CREATE,
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE,
                        LinkOption.NOFOLLOW_LINKS),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    }

    /** Opens or makes a file, in a guarded directory, that only that user and root can read. */
    public static FileChannel openFor(Uid reader, Path path) throws IOException {
        FileChannel file = openPrivate(path);
        try {
            if (!Inode.of(path).owner().equals(reader)) {
                Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("r--------"));
                Files.setAttribute(path, "unix:uid", (int) reader.value(), LinkOption.NOFOLLOW_LINKS);
            }
            return file;
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    /**
     * Opens a file with a time limit. The file's owner may hold a lease on it, which delays the opening by 45 s. Once
     * the file is open, the owner can take no new lease.
     */
    public static FileChannel openWithin(Span patience, Path path, IOFunction<Path, FileChannel> opener)
            throws IOException {
        try {
            return OPENINGS.callAlone(path, patience, () -> opener.apply(path));
        } catch (InterruptedIOException late) {
            throw new InterruptedIOException(path + " does not open");
        }
    }

    public static FileChannel openToRead(Path path) throws IOException {
        return FileChannel.open(path, LinkOption.NOFOLLOW_LINKS);
    }

    /** A user's or node's name as one path element. Usual names stay as they are, and other bytes become %XX. */
    public static String fileName(String name) {
        StringBuilder safe = new StringBuilder();
        for (byte b : name.getBytes(UTF_8)) {
            boolean plain = b > 0 && (Character.isLetterOrDigit(b) || "_-@$+.".indexOf(b) >= 0);
            if (plain && !(b == '.' && safe.isEmpty())) {
                safe.append((char) b);
            } else {
                safe.append('%').append(HexFormat.of().withUpperCase().toHexDigits(b));
            }
        }
        if (safe.isEmpty() || safe.length() > LONGEST_NAME) {
            safe.setLength(Math.min(safe.length(), LONGEST_NAME));
            safe.append('~').append(HexFormat.of().toHexDigits(name.hashCode()));
        }
        return safe.toString();
    }
}

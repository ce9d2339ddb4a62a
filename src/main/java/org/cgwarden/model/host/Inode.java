package org.cgwarden.model.host;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;

/**
 * A file's type, permissions and owner, which show whether a user could have made or changed the file. A symbolic link
 * is not followed.
 */
public record Inode(int mode, Uid owner, int links) {
    public static final int GROUP_WRITES = 020;
    public static final int OTHERS_WRITE = 02;

    private static final int TYPE = 0170000;
    private static final int DIRECTORY = 040000;
    private static final int FILE = 0100000;
    private static final int STICKY = 01000;

    public static Inode of(Path path) throws IOException {
        Map<String, Object> found = Files.readAttributes(path, "unix:mode,uid,nlink", LinkOption.NOFOLLOW_LINKS);
        return new Inode(
                number(found, "mode"), new Uid(Integer.toUnsignedLong(number(found, "uid"))), number(found, "nlink"));
    }

    /** The user that this process runs as. */
    public static Uid self() throws IOException {
        return of(Path.of("/proc/self/status")).owner();
    }

    public boolean isDirectory() {
        return (mode & TYPE) == DIRECTORY;
    }

    /** In a sticky directory, such as /tmp, users cannot replace each other's files. */
    public boolean isSticky() {
        return (mode & STICKY) != 0;
    }

    /** Whether only root and this process's user can change the file or directory. */
    public boolean isGuarded() throws IOException {
        return (mode & (GROUP_WRITES | OTHERS_WRITE)) == 0 && (owner.isRoot() || owner.equals(self()));
    }

    /** The file must have only one name, since a user could have made a hard link to some other file of root's. */
    public boolean isGuardedFile() throws IOException {
        return (mode & TYPE) == FILE && links == 1 && isGuarded();
    }

    private static int number(Map<String, Object> attributes, String name) {
        return (Integer) Objects.requireNonNull(attributes.get(name));
    }
}

package org.cgwarden.agent;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;

/** A directory in which the agent writes as root, and in which therefore no user may plant a link. */
final class RootsDirectory {
    private static final int WRITABLE_BY_ALL = 02;
    private static final int STICKY = 01000;

    private RootsDirectory() {}

    /** {@code shared} allows one like /tmp, where nobody can replace another's file. */
    static void prepare(Path directory, String setting, boolean shared) {
        try {
            if (!Files.isDirectory(directory)) {
                Files.createDirectories(directory);
            }
            int mode = (Integer) Files.getAttribute(directory, "unix:mode");
            boolean open = (mode & WRITABLE_BY_ALL) != 0 && !(shared && (mode & STICKY) != 0);
            if (open || !belongsToRoot(directory) || !belongsToRoot(directory, LinkOption.NOFOLLOW_LINKS)) {
                throw Refusal.ofRequest("others than root can change " + directory
                        + ": give it to root with mode 755, or set " + setting);
            }
        } catch (IOException failed) {
            throw Refusal.ofNode(
                    "cannot create " + directory + " (" + FileFaults.cause(failed) + "): mend that, or set " + setting,
                    failed);
        }
    }

    private static boolean belongsToRoot(Path path, LinkOption... options) throws IOException {
        return Files.getAttribute(path, "unix:uid", options).equals(0);
    }
}

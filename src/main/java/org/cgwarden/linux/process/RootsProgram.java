package org.cgwarden.linux.process;

import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.host.Inode;

/** Tells whether a program is safe for root to run: nobody else can change it, or put another in its place. */
public final class RootsProgram {
    private static final int MOST_LINKS = 40;

    private RootsProgram() {}

    /** Why root must not run the program at this absolute path, and the remedy. Empty if it is safe. May block. */
    public static Optional<String> objection(Path program) {
        try {
            return walk(program);
        } catch (IOException failed) {
            return Optional.of(FileFaults.withFile(failed) + ": install the program, or mend its path");
        }
    }

    /** Follows the path as the kernel does, since the real path would leave out the directories that hold links. */
    private static Optional<String> walk(Path program) throws IOException {
        Path top = Path.of("/");
        Deque<Path> ahead = new ArrayDeque<>(Lists.newArrayList(program));
        Path here = top;
        int links = 0;
        while (isRootsAlone(here)) {
            if (ahead.isEmpty()) {
                return Files.isRegularFile(here) && Files.isExecutable(here)
                        ? Optional.empty()
                        : Optional.of(here + " is not an executable file: name one, or use chmod +x");
            }
            Path next = here.resolve(ahead.pop()).normalize();
            if (!Files.isSymbolicLink(next)) {
                here = next;
            } else if (++links > MOST_LINKS) {
                return Optional.of(next + " is in a loop of links: name the program itself");
            } else {
                Path target = Files.readSymbolicLink(next);
                Lists.reverse(Lists.newArrayList(target)).forEach(ahead::push);
                here = target.isAbsolute() ? top : here;
            }
        }
        return Optional.of("others than root can change " + here + ": use chown root and chmod go-w, or another place");
    }

    private static boolean isRootsAlone(Path path) throws IOException {
        Inode found = Inode.of(path);
        return found.owner().isRoot() && found.isGuarded();
    }
}

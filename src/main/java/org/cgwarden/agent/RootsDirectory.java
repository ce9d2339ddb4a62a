package org.cgwarden.agent;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.host.UserMode;
import org.cgwarden.model.job.JobKey;

/**
 * A directory in which the agent writes, as root or as the user whose own agent it is. Nobody else may be able to put a
 * file or a link there.
 *
 * @param ownNames a pattern for the names that the agent uses there. Other programs may have files there too
 * @param mayBeSticky whether a sticky directory that everyone can write, such as /tmp, is allowed
 */
record RootsDirectory(Path path, String setting, String ownNames, boolean mayBeSticky) {
    private static final String KEEPER = UserMode.isOn() ? "the agent's user" : "root";

    static RootsDirectory ofState(Path path) {
        return new RootsDirectory(
                path,
                "agent.state-dir",
                "(history|archive|database|last-good|cgroups)\\.(jsonl?|index|cursor|conf).*|jobs",
                false);
    }

    static RootsDirectory ofLogs(Path path) {
        return new RootsDirectory(path, "agent.log-dir", "agent\\.log(\\.[0-9])?|jobs", false);
    }

    static RootsDirectory ofSocket(Path socket) {
        String names = Pattern.quote(socket.getFileName() + ".") + "(lock|resident|new|last-good.*|spare)";
        return new RootsDirectory(Objects.requireNonNull(socket.getParent()), "CGWARDEN_SOCKET", names, true);
    }

    /** Creates the directory, or makes it safe, and reports each repair. */
    void prepare(Consumer<String> repairs) {
        try {
            if (!Files.isDirectory(path)) {
                Files.createDirectories(
                        path,
                        PosixFilePermissions.asFileAttribute(
                                PosixFilePermissions.fromString(UserMode.isOn() ? "rwx------" : "rwxrwxrwx")));
            }
            Inode found = Inode.of(path.toRealPath());
            boolean shared = mayBeSticky && found.isSticky();
            boolean open = (found.mode() & Inode.OTHERS_WRITE) != 0 && !shared;
            if (open
                    || !Trust.isAgents(found.owner())
                    || !Trust.isAgents(Inode.of(path).owner())) {
                throw Refusal.ofRequest("others than " + KEEPER + " can change " + path + ": give it to " + KEEPER
                        + " with mode 755, or set " + setting);
            }
            if (!shared) {
                mend(path.toRealPath(), false, repairs);
            }
            // Check the entries even if the directory is safe now. It may have been open until the admin changed its
            // mode, or until an earlier agent did so and then died.
            try (Stream<Path> entries = Files.list(path)) {
                entries.filter(entry -> String.valueOf(entry.getFileName()).matches(ownNames))
                        .forEach(entry -> mend(entry, isWrongKind(entry), repairs));
            }
        } catch (IOException failed) {
            throw Refusal.ofNode(
                    "cannot create " + path + " (" + FileFaults.cause(failed) + "): mend that, or set " + setting,
                    failed);
        }
    }

    /**
     * Whether a directory stands where a lock or the socket belongs, or a file where the spare state directory belongs.
     * Either would keep the agent from starting.
     */
    private static boolean isWrongKind(Path entry) {
        return entry.toString().matches(Files.isDirectory(entry) ? ".*\\.(lock|resident|new)" : ".*\\.spare");
    }

    /** Only reports a failure, because a read-only disk must not leave running jobs without an agent. */
    private static void mend(Path entry, boolean wrongKind, Consumer<String> repairs) {
        String name = Text.printable(entry.toString());
        try {
            Inode found = Inode.of(entry);
            if (wrongKind && Trust.isAgents(found.owner())) {
                repairs.accept(name + " was the wrong kind of file: it is now " + moveAside(entry));
            } else if (found.isDirectory() && Trust.isAgents(found.owner())) {
                if ((found.mode() & Inode.GROUP_WRITES) != 0) {
                    Files.setAttribute(entry, "unix:mode", found.mode() & ~Inode.GROUP_WRITES);
                    repairs.accept("its group could write to " + name + ", and now cannot");
                }
            } else if (!found.isGuardedFile()) {
                repairs.accept("others than " + KEEPER + " could have made or changed " + name + ": it is now "
                        + moveAside(entry));
            }
        } catch (IOException failed) {
            if (Files.exists(entry, LinkOption.NOFOLLOW_LINKS)) {
                repairs.accept("cannot keep others than " + KEEPER + " from " + name + ": " + FileFaults.cause(failed));
            }
        }
    }

    private static Path moveAside(Path entry) throws IOException {
        return Files.move(entry, entry.resolveSibling("untrusted-" + JobKey.random()));
    }
}

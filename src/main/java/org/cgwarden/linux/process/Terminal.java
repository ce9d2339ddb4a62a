package org.cgwarden.linux.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Uid;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The terminals from which a job reads. May block. */
public final class Terminal {
    private static final Logger LOG = LoggerFactory.getLogger(Terminal.class);

    private Terminal() {}

    static boolean isInputOf(Pid pid) {
        return isTerminal(input(pid));
    }

    private static boolean isTerminal(Path descriptor) {
        return KernelFiles.link(descriptor)
                .filter(name -> name.matches("/dev/(pts/|tty)[0-9]+"))
                .isPresent();
    }

    /** One of the processes for each terminal that they read from. */
    static Collection<Pid> readers(Set<Pid> processes) {
        Map<Optional<String>, Pid> byTerminal = new HashMap<>();
        processes.stream()
                .filter(Terminal::isInputOf)
                .forEach(pid -> byTerminal.put(KernelFiles.link(input(pid)), pid));
        return byTerminal.values();
    }

    private static Path input(Pid pid) {
        return ProcessTable.file(pid, "fd/0");
    }

    /** When the process's terminal was last read, to within 8 s. Zero if that is unknown. */
    static long readAt(Pid pid) {
        try {
            return Files.readAttributes(input(pid), BasicFileAttributes.class)
                    .lastAccessTime()
                    .toMillis();
        } catch (IOException gone) {
            return 0;
        }
    }

    /** Writes only to a terminal that belongs to the job's owner, and never waits for it. */
    public static void tell(Set<Pid> processes, Uid owner, String text) {
        readers(processes).forEach(pid -> {
            // The process can swap its input at any time, so the file is pinned before it is examined and opened.
            try (Fd found = Fd.toPoint(input(pid))) {
                boolean owners =
                        Integer.toUnsignedLong((Integer) Files.getAttribute(found.path(), "unix:uid")) == owner.value();
                if (owners && isTerminal(found.path())) {
                    found.writeAtOnce(("\r\n" + text.replace("\n", "\r\n") + "\r\n").getBytes(UTF_8));
                }
            } catch (IOException | SystemError closed) {
                LOG.debug("a job's terminal is gone", closed);
            }
        });
    }
}

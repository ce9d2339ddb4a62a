package org.cgwarden.linux.process;

import com.google.common.primitives.Ints;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;

/**
 * Finds the children of processes. Not every kernel lists a process's children, so this reads the parent of each new
 * process on the node.
 */
public final class Parentage {
    private static final int MOST = 64;
    private static final Span FRESH = Span.millis(250);

    private Map<Pid, Optional<Pid>> parents = Map.of();
    private Span listedAt = Span.ZERO;

    /** Up to 64 children of these processes. Children that are not in {@code wanted} themselves come first. Blocks. */
    public List<ProcessIdentity> childrenOf(Set<Pid> wanted) {
        // Check each parent again, because an id may have passed to another process since it was first seen.
        return list().entrySet().stream()
                .filter(child -> child.getValue().filter(wanted::contains).isPresent())
                .sorted(Comparator.comparing(child -> wanted.contains(child.getKey())))
                .limit(MOST)
                .flatMap(child -> ProcessTable.identity(child.getKey()).stream())
                .filter(child -> ProcessTable.parentOf(child.pid())
                        .filter(wanted::contains)
                        .isPresent())
                .toList();
    }

    private synchronized Map<Pid, Optional<Pid>> list() {
        if (Span.sinceBoot().minus(listedAt).exceeds(FRESH)) {
            Map<Pid, Optional<Pid>> known = parents;
            parents = KernelFiles.names(Path.of("/proc"))
                    .flatMap(name -> Stream.ofNullable(Ints.tryParse(name)))
                    .map(Pid::new)
                    .collect(Collectors.toMap(
                            pid -> pid,
                            pid -> Objects.requireNonNullElseGet(known.get(pid), () -> ProcessTable.parentOf(pid)),
                            (one, same) -> one));
            listedAt = Span.sinceBoot();
        }
        return parents;
    }
}

package org.cgwarden.cgroup;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ways by which a new process can put itself in a job. Being moved there takes a lock that is common to the whole
 * host, and often waits 10 ms or more for it; these do not.
 *
 * @param birthplace a cgroup of the unified hierarchy, in which clone3(2) can make the process
 * @param taskFiles files of v1 hierarchies, to which a process of one thread writes 0
 * @param gate the directory that {@link CgroupMembers#shutGate} marks
 */
public record SpawnTarget(
        @Nullable Path birthplace,
        List<Path> taskFiles,
        @Nullable Path gate) {
    public static final SpawnTarget NONE = new SpawnTarget(null, List.of(), null);
}

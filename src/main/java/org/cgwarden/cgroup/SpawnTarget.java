package org.cgwarden.cgroup;

import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a new process can enter a job by itself. For the agent to move the process, the kernel takes a host-wide lock,
 * and often waits 10 ms or more for it. These ways do not need that lock.
 *
 * @param birthplace a cgroup of the unified hierarchy, in which clone3(2) can create the process
 * @param taskFiles files of v1 hierarchies, to which a process with one thread writes 0
 * @param gate the directory that {@link CgroupMembers#shutGate} marks
 */
public record SpawnTarget(
        @Nullable Path birthplace,
        List<Path> taskFiles,
        @Nullable Path gate) {
    public static final SpawnTarget NONE = new SpawnTarget(null, List.of(), null);
}

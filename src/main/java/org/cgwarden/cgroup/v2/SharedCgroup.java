package org.cgwarden.cgroup.v2;

import com.google.common.collect.Sets;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;

/**
 * Picks out a job's processes in a cgroup that the job shares with its scheduler, as under LSF. The other processes are
 * the hooks' launchers and their ancestors. They must survive a kill, to tell the owner its reason.
 */
final class SharedCgroup {
    private static final String LAUNCHER = "cgwarden";
    private static final String WITNESS = "signal-witness";
    private static final Pid INIT = new Pid(1);

    /**
     * The processes that were found to be the scheduler's. They are remembered because their launcher may exit first,
     * as it does when a job is stuck.
     */
    private final Set<ProcessIdentity> known = new HashSet<>();

    synchronized Set<Pid> jobsAmong(Set<Pid> all) {
        Set<Pid> launchers = all.stream().filter(SharedCgroup::isLauncher).collect(Collectors.toSet());
        Set<Pid> others = new HashSet<>();
        for (Pid launcher : launchers) {
            List<Pid> line = Stream.iterate(
                            launcher,
                            pid -> Objects.nonNull(pid) && all.contains(pid),
                            pid -> ProcessTable.parentOf(pid).orElse(null))
                    .limit(all.size())
                    .toList();
            // The scheduler waits for what it starts. So processes that init has adopted came from the job's command.
            if (ProcessTable.parentOf(line.get(line.size() - 1))
                    .filter(INIT::equals)
                    .isPresent()) {
                continue;
            }
            // A launcher beneath another is the job's own, or a child that is about to become its command.
            long depth = line.stream().filter(launchers::contains).count();
            if (depth == 1) {
                others.addAll(line);
            } else if (depth == 2 && ProcessTable.name(launcher).equals(WITNESS)) {
                others.add(launcher);
            }
        }
        others.forEach(pid -> ProcessTable.identity(pid).ifPresent(known::add));
        known.removeIf(process -> !ProcessTable.isRunning(process));
        known.forEach(process -> others.add(process.pid()));
        return Set.copyOf(Sets.difference(all, others));
    }

    /** Checks who owns the file too, because a job's owner can give any program the launcher's name. */
    private static boolean isLauncher(Pid pid) {
        return ProcessTable.program(pid).filter(LAUNCHER::equals).isPresent() && ProcessTable.runsInstalledFile(pid);
    }
}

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
 * Tells a job's processes from the others in a cgroup that it shares with its scheduler, as under LSF. The others are
 * the hooks' launchers and whatever started them, which must outlive a kill to give its reason.
 */
final class SharedCgroup {
    private static final String LAUNCHER = "cgwarden";
    private static final String WITNESS = "signal-witness";
    private static final Pid INIT = new Pid(1);

    /** Those that were found to be the scheduler's. They stay so after their launcher has left, as it does when a job is stuck. */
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
            // The scheduler waits for what it starts. What init has adopted has detached itself from the job's command.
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

    /** Any owner can give a file of their own the launcher's name. */
    private static boolean isLauncher(Pid pid) {
        return ProcessTable.program(pid).filter(LAUNCHER::equals).isPresent() && ProcessTable.runsInstalledFile(pid);
    }
}

package org.cgwarden.linux;

import java.util.Optional;
import org.cgwarden.model.Pid;

/** One process within one boot: a reused id has another start time. */
public record ProcessIdentity(Pid pid, long startTicks) {
    /** Empty if the process has exited, even if nobody has waited for it yet. */
    public static Optional<ProcessIdentity> of(Pid pid) {
        return ProcessTable.stat(pid)
                .filter(stat -> !stat.hasExited())
                .map(stat -> new ProcessIdentity(pid, stat.startTicks()));
    }

    public boolean isRunning() {
        return of(pid).filter(this::equals).isPresent();
    }
}

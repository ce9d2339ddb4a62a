package org.cgwarden.supervisor;

import java.util.Objects;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Phase;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Signal;
import org.jspecify.annotations.Nullable;

/** What a launcher prints on standard error, if anything, and exits with. */
public record LauncherReply(int status, @Nullable String message) {
    /** For a command of a job that has its verdict. */
    static LauncherReply of(JobRecord job, CommandExit end) {
        Reason reason = Objects.requireNonNull(job.verdict()).reason();
        if (reason.isKill()) {
            return new LauncherReply(Terminator.KILLED_STATUS, job.message());
        }
        Long oomKills = job.usage().memory().oomKills();
        boolean endedForIt = reason != Reason.SIGNALLED && reason != Reason.RELEASED && end.diedOf(Signal.KILL);
        boolean eventful =
                endedForIt || reason == Reason.LOST || job.phase() == Phase.STUCK || (oomKills != null && oomKills > 0);
        return new LauncherReply(end.status(), eventful ? job.message() : null);
    }
}

package org.cgwarden.protocol;

import java.nio.file.Path;
import org.cgwarden.model.host.UserMode;
import org.jspecify.annotations.Nullable;

/**
 * The socket and the files beside it, which last until the node restarts. The launcher also knows the names of the
 * socket and of {@link #residentLock}.
 */
public record RuntimeFiles(Path socket) {
    public static RuntimeFiles of(@Nullable String variable) {
        Path usual = UserMode.current().map(UserMode::socket).orElse(Path.of("/run/cgwarden/agent.sock"));
        return new RuntimeFiles((variable == null || variable.isEmpty() ? usual : Path.of(variable)).toAbsolutePath());
    }

    /** Locked by a resident agent, from before it listens. */
    public Path residentLock() {
        return beside("resident");
    }

    /** Locked by the agent that owns the socket. */
    public Path socketLock() {
        return beside("lock");
    }

    /** Where the socket is created, before it is renamed into place. */
    public Path socketDraft() {
        return beside("new");
    }

    public Path lastGoodSettings() {
        return beside("last-good");
    }

    /** Lists the keys that wait for a restart, one to a line. It exists only while there are any. */
    public Path restartDue() {
        return beside("restart-due");
    }

    /** Holds job state while the state directory cannot. */
    public Path spareState() {
        return beside("spare");
    }

    private Path beside(String suffix) {
        return Path.of(socket + "." + suffix);
    }
}

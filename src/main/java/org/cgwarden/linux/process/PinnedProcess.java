package org.cgwarden.linux.process;

import java.util.Optional;
import org.cgwarden.linux.Abi;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.Native;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.host.Signal;
import org.jspecify.annotations.Nullable;

/** A hold on one process, so that a signal cannot reach a later process that reuses its id. */
public final class PinnedProcess implements AutoCloseable {
    private final Pid pid;
    private final @Nullable Fd pidfd;
    private final @Nullable ProcessIdentity identity;

    private PinnedProcess(Pid pid, @Nullable Fd pidfd, @Nullable ProcessIdentity identity) {
        this.pid = pid;
        this.pidfd = pidfd;
        this.identity = identity;
    }

    /** Empty if there is no such process. On a kernel without pidfds, the hold compares start times instead. */
    public static Optional<PinnedProcess> of(Pid pid) {
        long fd = Native.C.syscall(Abi.PIDFD_OPEN, pid.value(), 0, 0, 0);
        if (fd >= 0) {
            return Optional.of(new PinnedProcess(pid, new Fd((int) fd), null));
        }
        int errno = Native.errno();
        if (errno == SystemError.ESRCH || errno == SystemError.EINVAL || errno == SystemError.ENOENT) {
            return Optional.empty();
        }
        return ProcessTable.identity(pid).map(identity -> new PinnedProcess(pid, null, identity));
    }

    public Pid pid() {
        return pid;
    }

    /** Becomes readable when the process exits. */
    public Optional<Fd> exitNotice() {
        return Optional.ofNullable(pidfd);
    }

    /** Whether the id still belongs to this process. */
    public boolean holdsItsId() {
        return signal(Signal.PROBE);
    }

    public boolean signal(Signal signal) {
        if (pidfd != null) {
            return Native.C.syscall(Abi.PIDFD_SEND_SIGNAL, pidfd.number(), signal.number(), 0, 0) == 0;
        }
        return identity != null && ProcessTable.isRunning(identity) && Native.C.kill(pid.value(), signal.number()) == 0;
    }

    @Override
    public void close() {
        if (pidfd != null) {
            pidfd.close();
        }
    }

    public static Refusal missing(Pid pid) {
        return Refusal.ofRequest("there is no process " + pid + ": give the id of a running process");
    }
}

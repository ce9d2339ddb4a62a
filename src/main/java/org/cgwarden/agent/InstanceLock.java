package org.cgwarden.agent;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.network.UnixSocket;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobKey;
import org.cgwarden.model.job.RequestId;
import org.cgwarden.protocol.Request;
import org.cgwarden.protocol.RuntimeFiles;

/** The locks that make this the only agent for its socket and its state directory. They last as long as the process. */
final class InstanceLock {
    private static final long PAUSE_NANOS = Span.millis(20).nanos();

    /** Long enough for an agent that was just told to stop to exit. */
    private static final Span PREDECESSOR = Span.seconds(2);

    /** Long enough for an agent that was just started on demand to begin listening, and then to exit when asked. */
    private static final Span YIELDING = Span.seconds(60);

    private final RuntimeFiles files;
    private final Path stateDir;

    InstanceLock(RuntimeFiles files, Path stateDir) {
        this.files = files;
        this.stateDir = stateDir;
    }

    /** Returns false if an agent on demand is not needed, because another agent serves the socket. */
    @CanIgnoreReturnValue
    boolean take(boolean onDemand, Consumer<String> repairs) {
        RootsDirectory.ofSocket(files.socket()).prepare(repairs);
        Fd socketLock = Fd.toLock(files.socketLock());
        if (onDemand) {
            if (residentExists() || !within(PREDECESSOR, socketLock::tryLock)) {
                return false;
            }
        } else if (!within(PREDECESSOR, Fd.toLock(files.residentLock())::tryLock)
                || !within(YIELDING, () -> socketLock.tryLock() || askToYield())) {
            throw Refusal.ofNode("another agent already listens on " + files.socket() + ": stop it first");
        }
        RootsDirectory.ofState(stateDir).prepare(repairs);
        // The directory itself is locked, which works on a read-only disk too.
        if (!within(PREDECESSOR, Fd.toRead(stateDir)::tryLock)) {
            throw Refusal.ofNode("another agent already uses " + stateDir + ": stop it first, or set agent.state-dir");
        }
        return true;
    }

    private boolean residentExists() {
        try (Fd lock = Fd.toLock(files.residentLock())) {
            return !lock.tryLock();
        }
    }

    /** Asks the other agent to exit. Always returns false, because only its lock shows that it has exited. */
    private boolean askToYield() {
        Request request =
                new Request(Request.Kind.YIELD, new RequestId(JobKey.random().hex()), Span.ZERO, "", List.of());
        try (UnixSocket other = UnixSocket.connect(files.socket())) {
            other.send(request.encode().encoded(), PREDECESSOR);
            other.fd().await(Fd.READABLE, PREDECESSOR);
            return false;
        } catch (SystemError notListening) {
            return false;
        }
    }

    private static boolean within(Span patience, BooleanSupplier attempt) {
        long start = System.nanoTime();
        while (!attempt.getAsBoolean()) {
            if (System.nanoTime() - start > patience.nanos()) {
                return false;
            }
            LockSupport.parkNanos(PAUSE_NANOS);
        }
        return true;
    }

    UnixSocket listen() {
        try {
            if (Files.isRegularFile(files.socket()) || Files.isDirectory(files.socket())) {
                throw Refusal.ofNode(files.socket() + " is not a socket: set CGWARDEN_SOCKET to another path");
            }
            // Rename the new socket over the old: a launcher that finds none concludes that no agent is coming.
            Path draft = files.socketDraft();
            Files.deleteIfExists(draft);
            UnixSocket listener = UnixSocket.listen(draft);
            Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-rw-rw-"));
            Files.move(draft, files.socket(), StandardCopyOption.ATOMIC_MOVE);
            return listener;
        } catch (IOException failed) {
            throw Refusal.ofNode(
                    "cannot listen on " + files.socket() + ": " + FileFaults.cause(failed) + "; set CGWARDEN_SOCKET",
                    failed);
        }
    }
}

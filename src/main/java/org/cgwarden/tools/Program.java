package org.cgwarden.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.cgwarden.model.Span;

/**
 * A running program. It runs as root, so it gets no shell and inherits nothing. Its standard output and error are kept
 * together, up to a bound.
 */
public final class Program {
    private static final Backoff BETWEEN_READS = new Backoff(new Span(200_000), Span.millis(50));

    private final Process process;
    private final int mostBytes;
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private boolean cutShort;

    private Program(Process process, int mostBytes) {
        this.process = process;
        this.mostBytes = mostBytes;
    }

    /** Starts a program that has no input. */
    public static Program start(List<String> command, Map<String, String> environment, int mostBytes)
            throws IOException {
        return start(command, environment, mostBytes, Redirect.from(new File("/dev/null")));
    }

    public static Program start(List<String> command, Map<String, String> environment, int mostBytes, Redirect input)
            throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(new File("/"))
                .redirectInput(input)
                .redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().put("PATH", "/usr/bin:/bin");
        builder.environment().putAll(environment);
        return new Program(builder.start(), mostBytes);
    }

    public Process process() {
        return process;
    }

    public String output() {
        return output.toString(UTF_8);
    }

    /** Whether the program printed more than was kept. */
    public boolean isCutShort() {
        return cutShort;
    }

    /**
     * Waits for the program to exit, but not for a child that it leaves behind. At the limit it kills the program and
     * its descendants, and gives false.
     */
    public boolean awaitOrKill(Span limit) throws IOException {
        return awaitOrKill(limit, () -> !process.isAlive());
    }

    /** Collects output until {@code done} holds. At the limit it kills the program and its descendants, and gives false. */
    public boolean awaitOrKill(Span limit, BooleanSupplier done) throws IOException {
        Span deadline = Span.sinceBoot().plus(limit);
        try (InputStream pipe = process.getInputStream()) {
            for (Span pause = Span.ZERO; !done.getAsBoolean(); ) {
                if (Span.sinceBoot().exceeds(deadline)) {
                    kill();
                    return false;
                }
                pause = collect(pipe) ? Span.ZERO : BETWEEN_READS.after(pause);
                sleep(pause);
            }
            collect(pipe);
            return true;
        } catch (IOException failed) {
            kill();
            throw failed;
        }
    }

    /** Reads only what is ready: a read that blocks would last as long as any child holds the pipe open. */
    private boolean collect(InputStream pipe) throws IOException {
        byte[] ready = pipe.readNBytes(pipe.available());
        int kept = Math.min(ready.length, mostBytes - output.size());
        output.write(ready, 0, kept);
        cutShort |= kept < ready.length;
        return kept > 0;
    }

    /** The program's exit ends the pause early. */
    private void sleep(Span pause) throws InterruptedIOException {
        try {
            if (process.isAlive()) {
                process.waitFor(pause.nanos(), TimeUnit.NANOSECONDS);
            } else {
                TimeUnit.NANOSECONDS.sleep(pause.nanos());
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("the wait for it was interrupted");
        }
    }

    /** Kills the program and its descendants. */
    public void kill() {
        if (process.isAlive()) {
            List<ProcessHandle> descendants = process.descendants().toList();
            process.toHandle().destroyForcibly();
            descendants.forEach(ProcessHandle::destroyForcibly);
        }
    }
}

package org.cgwarden.scheduler;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/** Runs a scheduler's client programs. They run as root, so they inherit nothing and get no shell. */
public final class Client {
    private static final int LONGEST_OUTPUT = 32 << 20;

    /** A program that cannot start, or does not finish in time, is a refusal for which the node is at fault. */
    public interface Runner {
        Reply run(List<String> command, Map<String, String> environment);
    }

    /** {@code output} holds standard output and error together. */
    public record Reply(String program, int status, String output) {
        @CanIgnoreReturnValue
        public Reply succeeded() {
            if (status != 0) {
                throw Refusal.ofNode(program + " failed with " + Text.quote(output.strip())
                        + ": check that root can reach the scheduler from this node");
            }
            return this;
        }
    }

    private Client() {}

    /** In the configured directory, or else where packages and source builds put it. */
    public static String locate(@Nullable Path binDir, String program) {
        Path local = Path.of("/usr/local/bin", program);
        if (binDir == null) {
            return Files.isExecutable(local) ? local.toString() : "/usr/bin/" + program;
        }
        return binDir.resolve(program).toString();
    }

    public static Reply run(List<String> command, Map<String, String> environment, Span timeout) {
        String program = command.get(0);
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(new File("/"))
                .redirectInput(new File("/dev/null"))
                .redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().put("PATH", "/usr/bin:/bin");
        builder.environment().putAll(environment);
        try {
            Process process = builder.start();
            CompletableFuture<Boolean> inTime = process.onExit()
                    .thenApply(ended -> true)
                    .completeOnTimeout(false, timeout.nanos(), TimeUnit.NANOSECONDS)
                    .whenComplete((ended, failure) -> kill(process));
            byte[] output;
            try (InputStream stream = process.getInputStream()) {
                output = stream.readNBytes(LONGEST_OUTPUT);
            }
            if (!inTime.join()) {
                throw Refusal.ofNode(program + " gave no answer within " + timeout
                        + ": check the scheduler's controller, or raise schedulers.timeout");
            }
            return new Reply(program, process.exitValue(), new String(output, UTF_8));
        } catch (IOException e) {
            throw Refusal.ofNode(
                    "cannot run " + program + " (" + Throwables.getRootCause(e).getMessage()
                            + "): check the scheduler's bin-dir in the configuration",
                    e);
        }
    }

    /** Its children too, since a wrapper script's child would hold the pipe open. */
    private static void kill(Process process) {
        if (process.isAlive()) {
            List<ProcessHandle> children = process.descendants().toList();
            process.toHandle().destroyForcibly();
            children.forEach(ProcessHandle::destroyForcibly);
        }
    }
}

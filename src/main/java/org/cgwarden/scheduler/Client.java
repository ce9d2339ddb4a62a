package org.cgwarden.scheduler;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.tools.Program;
import org.jspecify.annotations.Nullable;

/** Runs a scheduler's client programs. */
public final class Client {
    private static final int LONGEST_OUTPUT = 32 << 20;

    /** Refuses, and blames the node, if the program cannot start or does not finish in time. */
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

    /** The program's path: in the configured directory, or else where packages and source builds put it. */
    public static String locate(@Nullable Path binDir, String program) {
        Path local = Path.of("/usr/local/bin", program);
        if (binDir == null) {
            return Files.isExecutable(local) ? local.toString() : "/usr/bin/" + program;
        }
        return binDir.resolve(program).toString();
    }

    public static Reply run(List<String> command, Map<String, String> environment, Span timeout) {
        String program = command.get(0);
        try {
            Program run = Program.start(command, environment, LONGEST_OUTPUT);
            if (!run.awaitOrKill(
                    timeout, () -> run.isCutShort() || !run.process().isAlive())) {
                throw Refusal.ofNode(program + " gave no answer within " + timeout
                        + ": check the scheduler's controller, or raise schedulers.timeout");
            }
            if (run.isCutShort()) {
                run.kill();
                throw Refusal.ofNode(program + " printed more than " + new Size(LONGEST_OUTPUT)
                        + ": check the scheduler's bin-dir in the configuration");
            }
            return new Reply(program, run.process().exitValue(), run.output());
        } catch (IOException e) {
            throw Refusal.ofNode(
                    "cannot run " + program + " (" + Throwables.getRootCause(e).getMessage()
                            + "): check the scheduler's bin-dir in the configuration",
                    e);
        }
    }
}

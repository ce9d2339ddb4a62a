package org.cgwarden.linux.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import org.cgwarden.linux.Native;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.Signal;
import org.cgwarden.tools.Program;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One run of an admin's hook. It lasts until the hook's whole process group has ended, or is killed at a time limit.
 *
 * @param status the exit status, or null if the time ran out
 * @param output the beginning of the hook's standard output and error
 */
public record HookRun(@Nullable Integer status, String output) {
    private static final Logger LOG = LoggerFactory.getLogger(HookRun.class);
    private static final String PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    private static final int LONGEST_OUTPUT = 500;
    private static final long BACKSTOP_SECONDS = 3;

    /**
     * Runs the hook and waits for its end. {@code feeder} writes the input, which blocks if the hook does not read it.
     */
    public static HookRun of(Path program, String input, Span limit, Executor feeder) throws IOException {
        // timeout(1) makes a process group, which Java cannot do, and kills that group even if the agent has stopped.
        long backstop = (long) Math.ceil(limit.toSeconds()) + BACKSTOP_SECONDS;
        Program run = Program.start(
                List.of("/usr/bin/timeout", "--signal=KILL", Long.toString(backstop), program.toString()),
                Map.of("PATH", PATH),
                LONGEST_OUTPUT,
                ProcessBuilder.Redirect.PIPE);
        Process leader = run.process();
        int group = (int) leader.pid();
        dropOomImmunity(leader.toHandle());
        leader.descendants().forEach(HookRun::dropOomImmunity);
        feeder.execute(() -> feed(leader, input));
        if (run.awaitOrKill(limit, () -> !leader.isAlive() && Native.C.kill(-group, Signal.PROBE.number()) != 0)) {
            return new HookRun(leader.exitValue(), run.output());
        }
        // Kill the whole group, which includes children whose parents have ended.
        Native.C.kill(-group, Signal.KILL.number());
        return new HookRun(null, run.output());
    }

    private static void dropOomImmunity(ProcessHandle process) {
        try {
            ProcessTable.dropOomImmunity(new Pid((int) process.pid()));
        } catch (SystemError ended) {
            LOG.debug("{}", ended.getMessage());
        }
    }

    private static void feed(Process process, String input) {
        try (OutputStream stream = process.getOutputStream()) {
            stream.write(input.getBytes(UTF_8));
        } catch (IOException unread) {
            LOG.debug("a program left its input unread");
        }
    }
}

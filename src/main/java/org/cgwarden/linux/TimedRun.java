package org.cgwarden.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.util.concurrent.Uninterruptibles;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import org.cgwarden.model.Pid;
import org.cgwarden.model.Signal;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One run of a program that inherits nothing, and that ends with its children at a time limit.
 *
 * @param status null if the time ran out
 * @param output the beginning of its standard output and error
 */
public record TimedRun(@Nullable Integer status, String output) {
    private static final Logger LOG = LoggerFactory.getLogger(TimedRun.class);
    private static final String PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    private static final int LONGEST_OUTPUT = 500;
    private static final Duration BETWEEN_LOOKS = Duration.ofMillis(50);
    private static final long BACKSTOP_SECONDS = 3;

    /** Waits for the end. {@code feeder} writes the input, which blocks if the program reads none. */
    public static TimedRun of(Path program, String input, Span limit, Executor feeder) throws IOException {
        Span deadline = Span.sinceBoot().plus(limit);
        Process leader = start(program, limit);
        int group = (int) leader.pid();
        feeder.execute(() -> feed(leader, input));
        ByteArrayOutputStream said = new ByteArrayOutputStream();
        try (InputStream output = leader.getInputStream()) {
            while (leader.isAlive() || Native.C.kill(-group, Signal.PROBE.number()) == 0) {
                if (Span.sinceBoot().exceeds(deadline)) {
                    kill(leader);
                    return new TimedRun(null, said.toString(UTF_8));
                }
                take(output, said);
                Uninterruptibles.sleepUninterruptibly(BETWEEN_LOOKS);
            }
            take(output, said);
        }
        return new TimedRun(leader.exitValue(), said.toString(UTF_8));
    }

    /** timeout(1) makes a process group, which Java cannot, and ends it even if the agent has gone by then. */
    private static Process start(Path program, Span limit) throws IOException {
        long backstop = (long) Math.ceil(limit.toSeconds()) + BACKSTOP_SECONDS;
        ProcessBuilder builder = new ProcessBuilder(
                        "/usr/bin/timeout", "--signal=KILL", Long.toString(backstop), program.toString())
                .directory(new File("/"))
                .redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().put("PATH", PATH);
        Process leader = builder.start();
        dropOomImmunity(leader.toHandle());
        leader.descendants().forEach(TimedRun::dropOomImmunity);
        return leader;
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

    private static void take(InputStream output, ByteArrayOutputStream kept) throws IOException {
        byte[] ready = output.readNBytes(output.available());
        kept.write(ready, 0, Math.min(ready.length, LONGEST_OUTPUT - kept.size()));
    }

    /** The group has the children whose parents have ended, and the tree those that have left the group. */
    private static void kill(Process leader) {
        List<ProcessHandle> tree = leader.descendants().toList();
        Native.C.kill(-(int) leader.pid(), Signal.KILL.number());
        leader.toHandle().destroyForcibly();
        tree.forEach(ProcessHandle::destroyForcibly);
    }
}

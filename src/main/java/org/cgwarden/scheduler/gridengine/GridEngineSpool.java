package org.cgwarden.scheduler.gridengine;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.cgwarden.linux.process.ProcessTable;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.Attempt;
import org.cgwarden.model.scheduling.SchedulerExit;
import org.cgwarden.model.scheduling.SchedulerStatus;
import org.cgwarden.scheduler.SchedulerText;
import org.cgwarden.scheduler.Variables;

/** A job's directory under the execution daemon's spool. */
record GridEngineSpool(Path directory) {
    private static final int LONGEST_FILE = 16 << 20;
    private static final int TRACE_TAIL = 64 << 10;
    private static final List<String> CLUSTER_VARIABLES = List.of("SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT");

    /**
     * The job's settings. A line break in a job's arguments or paths lets the owner add lines before or after the real
     * ones, so a key that comes twice refuses the job. Only a JSV can stop a line that replaces the hooks themselves.
     */
    Map<String, String> config() {
        Map<String, String> config = new HashMap<>();
        try {
            Path file = directory.resolve("config");
            if (Files.size(file) > LONGEST_FILE) {
                throw Refusal.ofRequest("the job's arguments take more than 16 MiB: put them in a file");
            }
            for (Map.Entry<String, String> line : SchedulerText.pairs(tail(file, LONGEST_FILE), '\n')) {
                if (config.put(line.getKey(), line.getValue()) != null) {
                    throw Refusal.ofRequest("Grid Engine's settings for the job hold " + Text.quote(line.getKey())
                            + " twice: submit it with no line break in its arguments and paths");
                }
            }
        } catch (IOException e) {
            throw unreadable(e);
        }
        return config;
    }

    /** Grid Engine does not count a job's runs, but it writes a new config for each. */
    Attempt attempt() {
        try {
            Instant written =
                    Files.getLastModifiedTime(directory.resolve("config")).toInstant();
            return new Attempt(written.truncatedTo(ChronoUnit.MILLIS).toString());
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    private Refusal unreadable(IOException cause) {
        return Refusal.ofNode("cannot read " + directory + "/config: check the execution daemon's spool", cause);
    }

    /**
     * How the job ended, from the shepherd's files. The trace shows the kill that sge_execd orders for qdel and for its
     * own limits.
     */
    SchedulerExit exit() {
        Map<String, String> usage = SchedulerText.byKey(optional(directory.resolve("usage"), TRACE_TAIL), '\n');
        // The time is in seconds, to which Grid Engine's successors add further digits.
        String end = usage.getOrDefault("end_time", "");
        Instant endedAt =
                end.matches("[0-9]{10,}") ? Instant.ofEpochSecond(Long.parseLong(end.substring(0, 10))) : null;
        return new SchedulerExit(
                optional(directory.resolve("trace"), TRACE_TAIL).contains("mapped signal TSTP to signal KILL"),
                null,
                Ints.tryParse(usage.getOrDefault("exit_status", "")),
                !usage.getOrDefault("signal", "0").equals("0"),
                SchedulerStatus.UNKNOWN.withEndedAt(endedAt));
    }

    /**
     * The variables for reaching the master. They come from the shepherd, because the owner can change the hooks'
     * variables.
     */
    Map<String, String> cluster() {
        Long shepherd = Longs.tryParse(optional(directory.resolve("pid"), 32).strip());
        return shepherd == null ? Map.of() : clusterOf(shepherd);
    }

    static Map<String, String> clusterOf(long daemon) {
        String environment = optional(Path.of("/proc/" + daemon + "/environ"), LONGEST_FILE);
        return Variables.only(SchedulerText.byKey(environment, '\0'), CLUSTER_VARIABLES);
    }

    /**
     * A parallel job's hosts. The file's path in the config and in the environment is ignored: the owner can forge it.
     */
    List<String> hosts() {
        return optional(directory.resolve("pe_hostfile"), LONGEST_FILE)
                .lines()
                .filter(line -> !line.isBlank())
                .map(line -> line.strip().replaceFirst("\\s.*", ""))
                .distinct()
                .toList();
    }

    /** Whether the process that the shepherd waits for, or one beneath it, has been stopped by a signal. */
    boolean hasStoppedProcess() {
        return Stream.ofNullable(Longs.tryParse(
                        optional(directory.resolve("job_pid"), 32).strip()))
                .flatMap(starter -> ProcessHandle.of(starter).stream())
                .flatMap(starter -> Stream.concat(Stream.of(starter), starter.descendants()))
                .anyMatch(process -> ProcessTable.isStopped(new Pid((int) process.pid())));
    }

    private static String optional(Path file, int longest) {
        try {
            return tail(file, longest);
        } catch (IOException e) {
            return "";
        }
    }

    private static String tail(Path file, int longest) throws IOException {
        try (InputStream stream = Files.newInputStream(file, LinkOption.NOFOLLOW_LINKS)) {
            stream.skipNBytes(Math.max(0, Files.size(file) - longest));
            return new String(stream.readNBytes(longest), UTF_8);
        }
    }
}

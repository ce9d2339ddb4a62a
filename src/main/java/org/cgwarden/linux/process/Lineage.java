package org.cgwarden.linux.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.host.ProcessIdentity;
import org.cgwarden.model.host.Recipients;
import org.cgwarden.model.host.Signal;
import org.cgwarden.model.job.EarlySignal;
import org.cgwarden.model.job.JobKind;
import org.cgwarden.model.usage.FirstProcess;

/** A job's oldest process and its first descendants, among which are its shell or its script. May block. */
public final class Lineage {
    private static final int MOST_PROCESSES = 512;

    /** A scheduler may start the script through a shell or two of its own. */
    private static final int DEEPEST = 3;

    private static final int SCRIPTS_HEAD = 8192;
    private static final Pattern SHELL_ALONE = Pattern.compile(
            "(?:\\S*/|-)?(?:(?:ba|da|z|k|t?c)?sh|fish)(?:\\x00(?:-[il]+|--login|--norc|--noprofile))*\\x00");

    /** What Snakemake, Nextflow and Cromwell write near the top of a job's script. */
    private static final Pattern WRAPPER = Pattern.compile(
            "(?m)^# properties = \\{|^NXF_DEBUG=|^# NEXTFLOW TASK|-m snakemake .*--target-jobs |/cromwell-executions/");

    private static final Pattern SLURMS_SIGNAL =
            Pattern.compile("(?m)^#SBATCH\\s[^#\\n]*--signal[= ]\\s*[\"']?([\\w:@]+)");

    private final Set<Pid> all;
    private final List<Pid> line = new ArrayList<>();

    public Lineage(Set<Pid> processes) {
        all = processes;
        // Sort by start time. Process ids wrap around, so they only break a tie.
        List<Pid> byAge = processes.stream()
                .limit(MOST_PROCESSES)
                .flatMap(pid -> ProcessTable.identity(pid).stream())
                .sorted(Comparator.comparingLong(ProcessIdentity::startTicks)
                        .thenComparingInt(process -> process.pid().value()))
                .map(ProcessIdentity::pid)
                .toList();
        for (Pid pid : Iterables.limit(byAge, 4 * DEEPEST)) {
            if (line.isEmpty()
                    || (line.size() < DEEPEST
                            && ProcessTable.parentOf(pid).equals(Optional.of(line.get(line.size() - 1))))) {
                line.add(pid);
            }
        }
    }

    public FirstProcess describe() {
        List<String> scripts = line.stream().map(Lineage::script).toList();
        JobKind kind = line.stream().anyMatch(pid -> Terminal.isInputOf(pid) && isShellAlone(pid))
                ? JobKind.INTERACTIVE
                : scripts.stream().anyMatch(WRAPPER.asPredicate()) ? JobKind.WORKFLOW : JobKind.SCRIPT;
        // Slurm reads directives only before the first command.
        String directives = scripts.stream()
                .limit(1)
                .flatMap(String::lines)
                .takeWhile(text -> text.isBlank() || text.startsWith("#"))
                .collect(Collectors.joining("\n"));
        return new FirstProcess(
                kind,
                Streams.findLast(SLURMS_SIGNAL.matcher(directives).results())
                        .flatMap(found -> EarlySignal.ofSlurm(found.group(1)))
                        .orElse(null));
    }

    /**
     * Whether the process is a shell that runs no script. The name is checked first, because reading a command line can
     * block on the process's memory.
     */
    static boolean isShellAlone(Pid pid) {
        return ProcessTable.name(pid).endsWith("sh")
                && SHELL_ALONE.matcher(ProcessTable.title(pid)).matches();
    }

    /** The start of the script that a shell has open: bash keeps it as descriptor 255, and dash as 10. */
    private static String script(Pid pid) {
        return head(ProcessTable.file(pid, "fd/255"))
                .or(() -> head(ProcessTable.file(pid, "fd/10")))
                .orElse("");
    }

    private static Optional<String> head(Path descriptor) {
        try (Fd found = Fd.toPoint(descriptor)) {
            if (!Files.isRegularFile(found.path())) {
                return Optional.empty();
            }
            try (InputStream text = Files.newInputStream(found.path())) {
                return Optional.of(new String(text.readNBytes(SCRIPTS_HEAD), UTF_8));
            }
        } catch (IOException | SystemError none) {
            return Optional.empty();
        }
    }

    /** A workflow's wrapper, with the processes above it. If the job has no wrapper, its first process. */
    public Set<Pid> wrapper() {
        int last = Math.max(
                0, Iterables.indexOf(line, pid -> WRAPPER.matcher(script(pid)).find()));
        return ImmutableSet.copyOf(Iterables.limit(line, last + 1));
    }

    public Predicate<Pid> test(Recipients recipients, Signal signal) {
        Predicate<Pid> isFirst = pid -> line.indexOf(pid) == 0;
        return switch (recipients) {
            case ALL -> any -> true;
            case CATCHERS -> pid -> ProcessTable.catches(pid, signal);
            case SCRIPT -> isFirst;
            case STEPS ->
                isFirst.negate()
                        .and(pid -> ProcessTable.parentOf(pid)
                                .filter(parent -> !all.contains(parent)
                                        && ProcessTable.name(parent).equals("slurmstepd"))
                                .isPresent());
        };
    }
}

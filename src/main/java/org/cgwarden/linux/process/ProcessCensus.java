package org.cgwarden.linux.process;

import com.google.common.base.Ascii;
import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import com.google.common.collect.Streams;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.usage.Census;
import org.cgwarden.model.usage.FirstProcess;
import org.cgwarden.model.usage.KnownProgram;
import org.cgwarden.model.usage.Leftovers;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.ProgramName;
import org.cgwarden.model.usage.Programs;
import org.cgwarden.model.usage.Sighting;

/**
 * Reads from /proc what each process of a job uses. The figures explain kills and check advice, but never decide a
 * verdict. May block.
 */
public final class ProcessCensus {
    private static final int MOST_PROCESSES = 512;
    private static final int MOST_WORDS = 64;

    /** Places in /proc/PID/stat, counted from the state. */
    private static final int FIRST_TIME = 11;

    private static final int RESIDENT_PAGES = 21;
    private static final Pattern JAVA_HEAP = Pattern.compile("(?<![^\\x00 ])-Xmx([0-9]{1,12})([kKmMgG]?)(?![^\\x00 ])");

    private static final List<String> UNITS = List.of("", "K", "M", "G");

    private ProcessCensus() {}

    /** With {@code identify}, it also looks at what the first process runs. */
    public static Census of(Set<Pid> processes, boolean thorough, boolean identify) {
        List<Sighting> all = sight(processes);
        Map<String, Sighting.Namesakes> byTask =
                all.stream().collect(Collectors.toMap(Sighting::task, Sighting::namesakes, Sighting.Namesakes::plus));
        List<Sighting> largest = Stream.of(ProcessUse.BY_MEMORY, ProcessUse.BY_CPU)
                .flatMap(order -> all.stream()
                        .sorted(Comparator.comparing(Sighting::process, order))
                        .limit(ProcessUse.MOST))
                .distinct()
                .map(seen -> named(seen).among(Objects.requireNonNull(byTask.get(seen.task()))))
                .toList();
        Set<KnownProgram> known = EnumSet.noneOf(KnownProgram.class);
        List<Size> heaps = new ArrayList<>();
        Set<Pid> spilling = new HashSet<>();
        boolean sizesOwnHeap = false;
        for (Sighting seen : all) {
            KnownProgram program = KnownProgram.named(seen.task())
                    .filter(found -> hasVariable(seen, found, largest))
                    .orElse(null);
            if (program != null) {
                Optional<Size> heap = program == KnownProgram.JAVA ? javaHeap(pidOf(seen)) : Optional.empty();
                known.add(program);
                if (program.sizing == KnownProgram.Sizing.FILLS) {
                    spilling.add(pidOf(seen));
                }
                heap.ifPresent(heaps::add);
                sizesOwnHeap |= program.sizing == KnownProgram.Sizing.HEAP && heap.isEmpty();
            }
        }
        List<Pid> busiestFirst = all.stream()
                .sorted(Comparator.comparing(Sighting::process, ProcessUse.BY_CPU))
                .map(ProcessCensus::pidOf)
                .toList();
        return new Census(
                largest,
                new Programs(known, heaps.stream().reduce(Size::plus).orElse(null)),
                thorough && !all.isEmpty() ? FilesInUse.footprint(busiestFirst, spilling, sizesOwnHeap) : null,
                identify ? new Lineage(processes).describe() : FirstProcess.PLAIN);
    }

    /** Sums up the processes, except for the caller and its ancestors. */
    public static Leftovers leftovers(Set<Pid> processes, Pid caller) {
        Set<Pid> others = new HashSet<>(processes);
        Optional<Pid> above = Optional.of(caller);
        while (above.isPresent() && others.remove(above.get())) {
            above = ProcessTable.parentOf(above.get());
        }
        return sight(others).stream()
                .flatMap(seen -> ProcessTable.identity(pidOf(seen)).stream()
                        .map(process -> new Leftovers(
                                1,
                                Objects.requireNonNull(seen.process().cpu()),
                                seen.at().minus(ProcessTable.startOf(process)))))
                .reduce(Leftovers.NONE, Leftovers::plus);
    }

    private static List<Sighting> sight(Set<Pid> processes) {
        return processes.stream()
                .limit(MOST_PROCESSES)
                .flatMap(pid -> sight(pid).stream())
                .toList();
    }

    /** Empty if the process has begun to exit, and so has given up its memory. */
    private static Optional<Sighting> sight(Pid pid) {
        String stat = read(pid, "stat");
        int end = stat.lastIndexOf(')');
        List<String> fields = Splitter.on(' ').omitEmptyStrings().splitToList(stat.substring(end + 1));
        if (fields.size() <= RESIDENT_PAGES || fields.get(RESIDENT_PAGES).equals("0")) {
            return Optional.empty();
        }
        String task = stat.substring(stat.indexOf('(') + 1, end);
        // A Slurm task is named slurmstepd until it starts its program.
        if (task.equals("slurmstepd")) {
            return Optional.empty();
        }
        long ticks = fields.subList(FIRST_TIME, FIRST_TIME + 4).stream()
                .mapToLong(Long::parseLong)
                .sum();
        return Optional.of(new Sighting(
                new ProcessUse(
                        pid,
                        task,
                        Host.pageSize().times(Long.parseLong(fields.get(RESIDENT_PAGES))),
                        ProcessTable.TICK.times(ticks)),
                task,
                Span.sinceBoot()));
    }

    private static Sighting named(Sighting seen) {
        List<String> words = Splitter.on('\0').limit(MOST_WORDS).splitToList(read(pidOf(seen), "cmdline"));
        return seen.named(ProgramName.of(seen.task(), words));
    }

    /**
     * Whether the process has the variable that marks this program, if one is needed. Only the largest processes are
     * read.
     */
    private static boolean hasVariable(Sighting seen, KnownProgram program, List<Sighting> largest) {
        return program.variable == null
                || (largest.stream().anyMatch(large -> pidOf(large).equals(pidOf(seen)))
                        && !ProcessTable.variables(pidOf(seen), Set.of(program.variable))
                                .isEmpty());
    }

    /** The heap size that -Xmx sets. Java reads its options in this order, and the last -Xmx wins. */
    private static Optional<Size> javaHeap(Pid pid) {
        Map<String, String> set =
                ProcessTable.variables(pid, Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        String options = Joiner.on(' ')
                .skipNulls()
                .join(
                        set.get("JAVA_TOOL_OPTIONS"),
                        set.get("JDK_JAVA_OPTIONS"),
                        read(pid, "cmdline"),
                        set.get("_JAVA_OPTIONS"));
        return Streams.findLast(JAVA_HEAP.matcher(options).results())
                .map(option -> new Size(Long.parseLong(option.group(1)))
                        .times(1L << (10 * UNITS.indexOf(Ascii.toUpperCase(option.group(2))))));
    }

    static String read(Pid pid, String file) {
        return KernelFiles.readOrEmpty(ProcessTable.file(pid, file));
    }

    private static Pid pidOf(Sighting seen) {
        return Objects.requireNonNull(seen.process().pid());
    }
}

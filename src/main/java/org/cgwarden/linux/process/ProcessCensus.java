package org.cgwarden.linux.process;

import com.google.common.base.Splitter;
import com.google.common.math.LongMath;
import java.io.File;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.usage.Census;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.ProgramName;
import org.cgwarden.model.usage.Sighting;

/** What /proc says that single processes hold. It explains kills and guards advice, and never decides a verdict. May block. */
public final class ProcessCensus {
    private static final int MOST_PROCESSES = 512;
    private static final int MOST_FILES = 64;
    private static final int MOST_READERS = 8;

    /** Places in /proc/PID/stat, counted from the state. */
    private static final int FIRST_TIME = 11;

    private static final int RESIDENT_PAGES = 21;

    /** By default these take a quarter or a half of their cgroup's limit for their heap, and fail beyond it. */
    private static final Set<String> SIZE_OWN_HEAP = Set.of("java", "node");

    private ProcessCensus() {}

    public static Census of(Set<Pid> processes, boolean thorough) {
        List<Sighting> all = processes.stream()
                .limit(MOST_PROCESSES)
                .flatMap(pid -> sight(pid).stream())
                .toList();
        List<Sighting> largest = Stream.of(ProcessUse.BY_MEMORY, ProcessUse.BY_CPU)
                .flatMap(order -> all.stream()
                        .sorted(Comparator.comparing(Sighting::process, order))
                        .limit(ProcessUse.MOST))
                .distinct()
                .map(ProcessCensus::named)
                .toList();
        return new Census(largest, thorough && !all.isEmpty() ? footprint(all) : null);
    }

    /** Empty if it has begun to exit, and so has given up its memory. */
    private static Optional<Sighting> sight(Pid pid) {
        String stat = read(pid, "stat");
        int end = stat.lastIndexOf(')');
        List<String> fields = Splitter.on(' ').omitEmptyStrings().splitToList(stat.substring(end + 1));
        if (fields.size() <= RESIDENT_PAGES || fields.get(RESIDENT_PAGES).equals("0")) {
            return Optional.empty();
        }
        String task = stat.substring(stat.indexOf('(') + 1, end);
        // A task of Slurm's bears its daemon's name until it has become its program.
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
        ProcessUse process = seen.process();
        List<String> words = Splitter.on('\0').limit(MOST_FILES).splitToList(read(pidOf(seen), "cmdline"));
        return new Sighting(
                new ProcessUse(process.pid(), ProgramName.of(seen.task(), words), process.memory(), process.cpu()),
                seen.task(),
                seen.at());
    }

    private static Footprint footprint(List<Sighting> all) {
        Footprint sum = Footprint.NOTHING;
        for (Sighting seen : all) {
            Map<String, Long> kibibytes = figures(pidOf(seen), "status");
            sum = sum.plus(new Footprint(
                    new Size(1024 * (kibibytes.getOrDefault("RssFile", 0L) + kibibytes.getOrDefault("RssShmem", 0L))),
                    new Size(1024 * kibibytes.getOrDefault("HugetlbPages", 0L)),
                    SIZE_OWN_HEAP.contains(seen.task())));
        }
        Size reread = all.stream()
                .sorted(Comparator.comparing(Sighting::process, ProcessUse.BY_CPU))
                .limit(MOST_READERS)
                .map(seen -> reread(pidOf(seen)))
                .reduce(Size.ZERO, Size::plus);
        return sum.plus(new Footprint(reread, Size.ZERO, false));
    }

    /** The size of its open files, if it has read more than they hold. One pass over a file needs no cache. */
    private static Size reread(Pid pid) {
        long read = figures(pid, "io").getOrDefault("rchar", 0L);
        File[] open = Objects.requireNonNullElse(new File("/proc/" + pid + "/fd").listFiles(), new File[0]);
        long held = Stream.of(open)
                .limit(MOST_FILES)
                .mapToLong(File::length)
                .filter(size -> size < read)
                .reduce(0, LongMath::saturatedAdd);
        return read / 5 * 4 > held ? new Size(held) : Size.ZERO;
    }

    private static Map<String, Long> figures(Pid pid, String file) {
        return KernelFiles.table(read(pid, file).replace(" kB", "").replaceAll(":[ \\t]+", " "));
    }

    private static String read(Pid pid, String file) {
        return KernelFiles.readOrEmpty(ProcessTable.file(pid, file));
    }

    private static Pid pidOf(Sighting seen) {
        return Objects.requireNonNull(seen.process().pid());
    }
}

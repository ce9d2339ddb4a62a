package org.cgwarden.linux.process;

import com.google.common.collect.Comparators;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.Size;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.usage.Footprint;

/** Finds the files that processes map or read repeatedly, whichever cgroup is charged for their cache. May block. */
final class FilesInUse {
    private static final int MOST_FILES = 64;
    private static final int MOST_READERS = 8;

    /** If less than this is mapped, it is not worth reading each process's maps. */
    private static final Size FEW_PAGES = Size.mebibytes(32);

    /** A readable mapping's addresses, its offset in the file, and the file's device and inode. */
    private static final Pattern MAPPING =
            Pattern.compile("(?m)^(\\p{XDigit}{1,15})-(\\p{XDigit}{1,15}) r... (\\p{XDigit}{1,15}) (\\S+ [1-9][0-9]*)");

    private FilesInUse() {}

    /**
     * Pass the busiest processes first. Those in {@code spilling} read their own temporary files back only once, so
     * their open files do not count.
     */
    static Footprint footprint(List<Pid> processes, Set<Pid> spilling, boolean sizesOwnHeap) {
        Size mapped = Size.ZERO;
        Size hugePages = Size.ZERO;
        for (Pid pid : processes) {
            Map<String, Long> kibibytes = figures(pid, "status");
            mapped = mapped.plus(
                    new Size(1024 * (kibibytes.getOrDefault("RssFile", 0L) + kibibytes.getOrDefault("RssShmem", 0L))));
            hugePages = hugePages.plus(new Size(1024 * kibibytes.getOrDefault("HugetlbPages", 0L)));
        }
        // Both figures are too high: the sum counts a shared page once for each process, and the maps count pages that
        // nobody has touched.
        if (processes.size() > 1 && mapped.exceeds(FEW_PAGES)) {
            mapped = Comparators.min(mapped, mappedOnce(processes));
        }
        Map<String, Size> reread = new HashMap<>();
        processes.stream()
                .filter(pid -> !spilling.contains(pid))
                .limit(MOST_READERS)
                .forEach(pid -> reread.putAll(reread(pid)));
        return new Footprint(reread.values().stream().reduce(mapped, Size::plus), hugePages, sizesOwnHeap);
    }

    private static Size mappedOnce(List<Pid> processes) {
        Map<String, RangeSet<Long>> byFile = new HashMap<>();
        for (Pid pid : processes) {
            MAPPING.matcher(ProcessCensus.read(pid, "maps")).results().forEach(line -> {
                long length = Long.parseLong(line.group(2), 16) - Long.parseLong(line.group(1), 16);
                long offset = Long.parseLong(line.group(3), 16);
                byFile.computeIfAbsent(line.group(4), file -> TreeRangeSet.create())
                        .add(Range.closedOpen(offset, offset + length));
            });
        }
        return byFile.values().stream()
                .flatMap(parts -> parts.asRanges().stream())
                .map(part -> new Size(part.upperEndpoint() - part.lowerEndpoint()))
                .reduce(Size.ZERO, Size::plus);
    }

    /**
     * The process's open files by name, if it has read more than they hold. A single pass over a file needs no cache.
     */
    private static Map<String, Size> reread(Pid pid) {
        long read = figures(pid, "io").getOrDefault("rchar", 0L);
        Map<String, Size> files = new HashMap<>();
        ProcessTable.openFiles(pid, MOST_FILES, any -> true)
                .forEach((name, link) -> files.put(name, new Size(link.toFile().length())));
        files.values().removeIf(size -> size.bytes() >= read);
        return read / 5 * 4
                        > files.values().stream().reduce(Size.ZERO, Size::plus).bytes()
                ? files
                : Map.of();
    }

    static Map<String, Long> figures(Pid pid, String file) {
        return KernelFiles.table(
                ProcessCensus.read(pid, file).replace(" kB", "").replaceAll(":[ \\t]+", " "));
    }
}

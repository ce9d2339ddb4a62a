package org.cgwarden.cgroup;

import com.google.common.collect.Streams;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.PageCounters;
import org.cgwarden.model.usage.WaitCounters;
import org.jspecify.annotations.Nullable;

/** One reading of a cgroup's memory.stat. On v1, the keys that include nested cgroups begin with {@code prefix}. */
public record MemoryStat(Map<String, Long> figures, String prefix) {
    private static final Pattern PRESSURE = Pattern.compile("(some|full) .* total=([0-9]{1,15})");
    private static final String FILE = "memory.stat";

    /** Linux before 5 adds up every cgroup of the node for a reading at the top. That is slow, and not needed there. */
    private static final boolean MAY_LAG = !System.getProperty("os.version").matches("[34]\\..*");

    public static MemoryStat read(Path directory, String prefix) {
        if (MAY_LAG && !KernelFiles.isLeaf(directory)) {
            refresh(directory);
        }
        return new MemoryStat(KernelFiles.table(directory.resolve(FILE)), prefix);
    }

    /**
     * A cgroup with children, as every Slurm job's is, can show figures that are up to 2 s old. A reading at the top of
     * the hierarchy makes the kernel bring all cgroups up to date.
     */
    private static void refresh(Path directory) {
        Stream<Path> above = Stream.iterate(directory.getParent(), Objects::nonNull, Path::getParent)
                .map(cgroup -> cgroup.resolve(FILE));
        Streams.findLast(above.takeWhile(KernelFiles::mayExist)).ifPresent(KernelFiles::tryRead);
    }

    /**
     * {@code keys} names the figures for anonymous memory, cache, shared memory, dirty pages and writeback, in that
     * order.
     */
    public @Nullable MemorySample sample(Path totalFile, Size kernel, String... keys) {
        Size total = KernelFiles.size(totalFile).orElse(null);
        if (total == null || size(keys[0]) == null || size(keys[1]) == null) {
            return null;
        }
        return new MemorySample(
                sum(keys[0]),
                sum(keys[2]),
                sum(keys[1]).minus(sum(keys[2])),
                sum(keys[3], keys[4]),
                kernel,
                sum("slab_reclaimable"),
                total,
                pageCounters());
    }

    /**
     * A fault brings in one page, or one huge page. Cgroup v1 does not count huge pages, so there the whole host's
     * count is given beside the job's.
     */
    private @Nullable PageCounters pageCounters() {
        Size small = pages("pgfault");
        if (small == null) {
            return null;
        }
        return prefix.isEmpty()
                ? new PageCounters(small.plus(hugePages(figures)), null, null, dropped())
                : new PageCounters(small, hugePages(KernelFiles.table(Path.of("/proc/vmstat"))), pages("pgpgin"), null);
    }

    /** What the kernel reclaimed at the job's limit. Older kernels mix in what they reclaimed for the node. */
    private @Nullable Size dropped() {
        Size all = pages("pgsteal");
        return all == null ? null : all.minus(Host.pageSize().times(count("pgsteal_kswapd", "pgsteal_proactive")));
    }

    /** A huge page replaces one page table, which is a page full of eight-byte entries. */
    private static Size hugePages(Map<String, Long> counts) {
        Size page = Host.pageSize();
        return page.times(page.bytes() / Long.BYTES)
                .times(counts.getOrDefault("thp_fault_alloc", 0L) + counts.getOrDefault("thp_collapse_alloc", 0L));
    }

    public Size sum(String... keys) {
        return new Size(count(keys));
    }

    /** A figure that this kernel lacks counts as zero. */
    private long count(String... keys) {
        return Stream.of(keys)
                .mapToLong(key -> figures.getOrDefault(prefix + key, 0L))
                .sum();
    }

    public @Nullable Size size(String key) {
        Long bytes = figures.get(prefix + key);
        return bytes == null ? null : new Size(bytes);
    }

    /** The kernel counts pressure only in the {@code unified} hierarchy, and the admin can switch that off. */
    public WaitCounters waitCounters(@Nullable Path unified) {
        Map<String, Span> cpu = pressure(unified, "cpu");
        Path counted = cpu.isEmpty() ? null : unified;
        // Linux before 5.9 has only workingset_refault.
        return new WaitCounters(
                Amount.larger(pages("workingset_refault_file"), pages("workingset_refault")),
                pages("workingset_refault_anon"),
                pressure(counted, "memory").get("some"),
                pressure(counted, "io").get("full"),
                cpu.get("some"),
                cpu.get("full"));
    }

    private @Nullable Size pages(String key) {
        Long count = figures.get(prefix + key);
        return count == null ? null : Host.pageSize().times(count);
    }

    private static Map<String, Span> pressure(@Nullable Path cgroup, String resource) {
        String text = cgroup == null
                ? ""
                : KernelFiles.tryRead(cgroup.resolve(resource + ".pressure")).orElse("");
        return PRESSURE.matcher(text)
                .results()
                .collect(Collectors.toMap(
                        line -> line.group(1), line -> new Span(1000 * Long.parseLong(line.group(2)))));
    }
}

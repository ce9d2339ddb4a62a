package org.cgwarden.cgroup.v1;

import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.cgwarden.cgroup.MemoryStat;
import org.cgwarden.linux.Fd;
import org.cgwarden.linux.Host;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/** One cgroup of the v1 memory controller. */
record V1Memory(Path directory) {
    static final String LIMIT = "memory.limit_in_bytes";
    static final String LIMIT_WITH_SWAP = "memory.memsw.limit_in_bytes";

    /** "No limit" reads back as the largest whole number of pages. */
    private static final long NO_LIMIT = 1L << 62;

    /** A charge that fails leaves the peak short of the limit by up to a batch of pages. */
    private static final Size PEAK_SLACK = Host.pageSize().times(512);

    void limit(Size memory, Size swap, boolean limitsSwap) {
        // The limit with swap may never be below the one without, so the order depends on the direction.
        Size withSwap = memory.plus(swap);
        boolean rising = limitsSwap && memory.exceeds(limit(LIMIT_WITH_SWAP).orElse(Size.UNLIMITED));
        if (rising) {
            write(LIMIT_WITH_SWAP, withSwap);
        }
        write(LIMIT, memory);
        if (limitsSwap && !rising) {
            write(LIMIT_WITH_SWAP, withSwap);
        }
    }

    private void write(String file, Size size) {
        KernelFiles.write(directory.resolve(file), size.isUnlimited() ? -1 : size.bytes());
    }

    Optional<Size> limit(String file) {
        return size(file).map(size -> size.bytes() >= NO_LIMIT ? Size.UNLIMITED : size);
    }

    Optional<Size> peak() {
        return size("memory.max_usage_in_bytes");
    }

    Size kernel() {
        return size("memory.kmem.usage_in_bytes").orElse(Size.ZERO);
    }

    private boolean maySwap() {
        Size withSwap = limit(LIMIT_WITH_SWAP).orElse(Size.ZERO);
        return Host.hasSwap()
                && (withSwap.isUnlimited() || withSwap.exceeds(limit(LIMIT).orElse(Size.UNLIMITED)));
    }

    boolean peakedAtLimit() {
        return reaches(peak(), limit(LIMIT))
                || reaches(size("memory.memsw.max_usage_in_bytes"), limit(LIMIT_WITH_SWAP));
    }

    private static boolean reaches(Optional<Size> peak, Optional<Size> limit) {
        return peak.isPresent()
                && limit.isPresent()
                && !limit.get().exceeds(peak.get().plus(PEAK_SLACK));
    }

    /** The OOM kills in this cgroup alone. Cgroup v1 does not add those in nested cgroups. */
    Optional<Long> oomKills() {
        return Optional.ofNullable(
                KernelFiles.table(directory.resolve("memory.oom_control")).get("oom_kill"));
    }

    /**
     * A lower bound on the peak of swap: the peak with swap less the peak without, which may have come at different
     * times. Null if the kernel does not account for swap.
     */
    @Nullable
    Size swapPeak(MemoryStat stat, @Nullable Size peak) {
        Size now = stat.size("swap");
        Size both = now == null ? null : size("memory.memsw.max_usage_in_bytes").orElse(null);
        // The kernel charges the two counters one after the other, in batches, so a small difference is not swap.
        return both == null || peak == null || !both.exceeds(peak.plus(PEAK_SLACK)) || !maySwap()
                ? now
                : Amount.larger(now, new Size(both.bytes() - peak.bytes()));
    }

    /**
     * Returns an eventfd that counts each time this cgroup or one above it runs out of memory. The removal of this
     * cgroup counts too.
     */
    Fd subscribe() {
        return subscribe("memory.oom_control", "");
    }

    /** Returns an eventfd that counts each time the usage crosses that size. The kernel takes milliseconds for this. */
    Fd subscribe(Size threshold) {
        return subscribe("memory.usage_in_bytes", " " + threshold.bytes());
    }

    private Fd subscribe(String file, String argument) {
        Fd events = Fd.eventCounter();
        try (Fd control = Fd.toRead(directory.resolve(file))) {
            KernelFiles.write(
                    directory.resolve("cgroup.event_control"), events.number() + " " + control.number() + argument);
            return events;
        } catch (SystemError refused) {
            events.close();
            throw refused;
        }
    }

    boolean exists() {
        return KernelFiles.mayExist(directory.resolve(LIMIT));
    }

    /** This cgroup and those that enclose it, as far as the mount shows them. */
    Stream<V1Memory> andAncestors() {
        return Stream.iterate(directory, Objects::nonNull, Path::getParent)
                .map(V1Memory::new)
                .takeWhile(V1Memory::exists);
    }

    V1Memory parent() {
        return new V1Memory(Objects.requireNonNull(directory.getParent()));
    }

    private Optional<Size> size(String file) {
        return KernelFiles.size(directory.resolve(file));
    }
}

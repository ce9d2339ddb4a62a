package org.cgwarden.model.usage;

import org.cgwarden.model.Nullables;
import org.cgwarden.model.Size;
import org.jspecify.annotations.Nullable;

/**
 * What a job's memory held at one moment.
 *
 * @param cache file cache without shared memory; {@code dirty} is the part of it that is not yet on disk
 * @param kernel the kernel's own memory for the job; {@code kernelCache} is the part that the kernel is known to be
 *     able to drop
 * @param total everything that counts towards the limit
 * @param pages null if unknown
 */
public record MemorySample(
        Size program,
        Size shared,
        Size cache,
        Size dirty,
        Size kernel,
        Size kernelCache,
        Size total,
        @Nullable PageCounters pages) {
    /** A cgroup that has just been made. */
    public static final MemorySample EMPTY = new MemorySample(
            Size.ZERO, Size.ZERO, Size.ZERO, Size.ZERO, Size.ZERO, Size.ZERO, Size.ZERO, PageCounters.NONE);

    /** The kernel charges and counts pages in batches, on each CPU. */
    private static final Size USUAL_GAP = Size.mebibytes(16);

    /** What the job's programs hold. */
    public Size resident() {
        return program.plus(shared);
    }

    /** What the kernel cannot drop to make room. */
    public Size held() {
        return resident().plus(kernel.minus(kernelCache));
    }

    public Size droppable() {
        return cache.plus(kernelCache);
    }

    /** The kernel's total is always current. Parts that miss it by far are from an earlier moment. */
    public boolean addsUp() {
        long gap = Math.abs(total.bytes() - resident().plus(cache).plus(kernel).bytes());
        return gap <= USUAL_GAP.bytes() + total.bytes() / 10;
    }

    public MemorySample plus(MemorySample other) {
        return new MemorySample(
                program.plus(other.program),
                shared.plus(other.shared),
                cache.plus(other.cache),
                dirty.plus(other.dirty),
                kernel.plus(other.kernel),
                kernelCache.plus(other.kernelCache),
                total.plus(other.total),
                Nullables.both(pages, other.pages, PageCounters::plus));
    }
}

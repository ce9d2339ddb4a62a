package org.cgwarden.model.usage;

import org.cgwarden.model.Size;

/**
 * What a job's memory held at one moment.
 *
 * @param cache file cache without shared memory; {@code dirty} is the part of it that is not yet on disk
 * @param total everything that counts towards the limit, the kernel's own memory too
 */
public record MemorySample(Size program, Size shared, Size cache, Size dirty, Size total) {
    /** What the kernel cannot drop to make room. */
    public Size resident() {
        return program.plus(shared);
    }

    public MemorySample plus(MemorySample other) {
        return new MemorySample(
                program.plus(other.program),
                shared.plus(other.shared),
                cache.plus(other.cache),
                dirty.plus(other.dirty),
                total.plus(other.total));
    }
}

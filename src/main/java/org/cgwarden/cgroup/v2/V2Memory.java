package org.cgwarden.cgroup.v2;

import java.nio.file.Path;
import java.util.Optional;
import org.cgwarden.linux.KernelFiles;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Size;

/** The memory controller of one v2 cgroup. */
record V2Memory(Path directory) {
    private static final String SWAP_LIMIT = "memory.swap.max";
    private static final int SQUEEZES = 5;

    boolean accountsForSwap() {
        return KernelFiles.tryRead(directory.resolve(SWAP_LIMIT)).isPresent();
    }

    /** Limits swap first. Otherwise a lower memory limit would swap out a job that is allowed no swap. */
    void limit(Size memory, Size swap) {
        String before = KernelFiles.read(directory.resolve(SWAP_LIMIT));
        write(SWAP_LIMIT, memory.isUnlimited() ? Size.UNLIMITED : swap);
        try {
            limit(memory);
        } catch (SystemError refused) {
            KernelFiles.tryWrite(directory.resolve(SWAP_LIMIT), before);
            throw refused;
        }
    }

    /**
     * A memory.max below the present use makes the kernel kill. So this first brings the use down with memory.high,
     * which never kills.
     */
    void limit(Size memory) {
        if (fitsIn(memory)) {
            write("memory.max", memory);
            return;
        }
        try {
            for (int attempt = 0; attempt < SQUEEZES; attempt++) {
                write("memory.high", memory);
                if (fitsIn(memory)) {
                    write("memory.max", memory);
                    return;
                }
            }
            throw new SystemError("cannot limit " + directory + " to " + memory + ": it holds more", SystemError.EBUSY);
        } finally {
            endSqueeze();
        }
    }

    /** Lifts memory.high. A new agent calls this too, in case the last agent died while it lowered a limit. */
    void endSqueeze() {
        KernelFiles.tryWrite(directory.resolve("memory.high"), "max");
    }

    private boolean fitsIn(Size memory) {
        return memory.isUnlimited()
                || KernelFiles.size(directory.resolve("memory.current"))
                        .filter(used -> !used.exceeds(memory))
                        .isPresent();
    }

    private void write(String file, Size size) {
        KernelFiles.write(directory.resolve(file), size.isUnlimited() ? "max" : size.bytes());
    }

    Optional<Size> limitInForce() {
        return KernelFiles.limit(directory.resolve("memory.max")).map(Size::new);
    }
}

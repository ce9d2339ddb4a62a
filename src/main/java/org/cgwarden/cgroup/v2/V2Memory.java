package org.cgwarden.cgroup.v2;

import com.google.common.primitives.Longs;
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

    /** Swap comes first, or lowering the limit would swap out a job that may have none. */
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

    /** The kernel meets a limit below the usage by killing, so the usage is first brought down in a way that cannot. */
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

    /** Also for an agent that takes over from one that died while lowering a limit. */
    void endSqueeze() {
        KernelFiles.tryWrite(directory.resolve("memory.high"), "max");
    }

    private boolean fitsIn(Size memory) {
        return memory.isUnlimited()
                || size("memory.current").filter(used -> !used.exceeds(memory)).isPresent();
    }

    private void write(String file, Size size) {
        KernelFiles.write(directory.resolve(file), size.isUnlimited() ? "max" : size.bytes());
    }

    Optional<Size> limitInForce() {
        return KernelFiles.tryRead(directory.resolve("memory.max"))
                .map(text -> text.equals("max") ? Long.valueOf(Long.MAX_VALUE) : Longs.tryParse(text))
                .filter(bytes -> bytes >= 0)
                .map(Size::new);
    }

    private Optional<Size> size(String file) {
        return KernelFiles.number(directory.resolve(file)).map(Size::new);
    }
}

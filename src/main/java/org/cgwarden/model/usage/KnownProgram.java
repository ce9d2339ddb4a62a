package org.cgwarden.model.usage;

import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.model.Keyword;
import org.jspecify.annotations.Nullable;

/** All that cgwarden knows of particular programs. */
public enum KnownProgram implements Keyword {
    JAVA("java", null, Sizing.HEAP, null),
    NODE("node", null, Sizing.HEAP, null),
    // Dask's workers look like any other Python process, except that Dask sets this variable for them.
    DASK("python.*|dask.*", "MALLOC_TRIM_THRESHOLD_", Sizing.SPLITS, null),
    SORT("sort", null, Sizing.FILLS, "give sort a smaller buffer with -S"),
    XZ("xz", null, Sizing.FIXED, "give xz a lower level or fewer threads (-9 takes 674 MiB a thread)"),
    ZSTD("zstd", null, Sizing.FIXED, "give zstd a lower level or fewer threads"),
    MAKE("g?make|ninja", null, Sizing.STARTS_MANY, "give -j a small number");

    /** What decides how much memory a program uses. */
    public enum Sizing {
        /** Unless it is told a size, it takes a quarter or a half of the limit for its heap, and fails beyond that. */
        HEAP,
        /** It divides the limit evenly among the CPUs, and stops a worker that passes its share. */
        SPLITS,
        /** It takes nearly all that it is given, and does well with less. */
        FILLS,
        /** Its options decide, whatever the limit is. */
        FIXED,
        /** It holds little itself, and starts programs side by side. */
        STARTS_MANY
    }

    public final Sizing sizing;

    /** How an owner makes the program use less memory. */
    public final @Nullable String remedy;

    /** A process is this program only if it has this environment variable. */
    public final @Nullable String variable;

    private final Pattern task;

    KnownProgram(String task, @Nullable String variable, Sizing sizing, @Nullable String remedy) {
        this.task = Pattern.compile(task);
        this.variable = variable;
        this.sizing = sizing;
        this.remedy = remedy;
    }

    /** Finds a program by the kernel's short name for a process. The caller checks the {@link #variable}. */
    public static Optional<KnownProgram> named(String task) {
        return Stream.of(values())
                .filter(known -> known.task.matcher(task).matches())
                .findFirst();
    }
}

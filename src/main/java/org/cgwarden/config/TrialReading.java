package org.cgwarden.config;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import java.io.File;
import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Signal;
import org.cgwarden.tools.Program;

/**
 * Keeps a configuration from exhausting the process that reads it. The parser has no bounds of its own: a few lines of
 * substitutions can ask it for gigabytes or hours, and it cannot be stopped. So once a configuration is too large to be
 * plainly harmless, a second JVM with a small heap reads it first. An ordinary configuration never gets that far.
 */
public final class TrialReading {
    private static final int HARMLESS_CHARACTERS = 32 << 10;
    private static final int HARMLESS_EXPANSION = 1 << 20;
    private static final int HARMLESS_APPENDS = 40;
    private static final int HARMLESS_NAMES = 10_000;

    /** The worst case: three substitutions that each copy the same text make it three times as long. */
    private static final double GROWTH_A_SUBSTITUTION = Math.cbrt(3);

    /** The agent's heap of 96 MiB must hold one reading, the settings in force, and its jobs. */
    private static final Size HEAP = Size.mebibytes(56);

    private static final Size MOST_KEPT = Size.mebibytes(20);
    private static final Duration CPU_TIME = Duration.ofSeconds(10);
    private static final Span WALL_TIME = Span.seconds(40);

    /** The JVM's own status for a heap that has run out. */
    private static final int OUT_OF_MEMORY = 3;

    private final ConfigFile file;
    private boolean passed;
    private long characters;
    private int substitutions;
    private int appends;
    private int names;
    private volatile Span granted = Span.ZERO;

    /** Ends a reading. It is no {@link Refusal}, which the schema would take for one bad value and read on. */
    static final class Failed extends RuntimeException {
        Failed(String why) {
            super(why, null, false, false);
        }
    }

    /** If {@code passed} is true, no trial is ever run. */
    TrialReading(ConfigFile file, boolean passed) {
        this.file = file;
        this.passed = passed;
    }

    /** Call it before the parser gets a file. */
    void countText(int moreCharacters, int moreSubstitutions, int moreAppends) {
        characters += moreCharacters;
        substitutions += moreSubstitutions;
        appends += moreAppends;
        tryUnlessHarmless();
    }

    /** Call it after a range of nodes has been spelt out. */
    void countNames(int more) {
        names += more;
        tryUnlessHarmless();
    }

    /** How much longer the reading may take, because it has needed a trial. Any thread may ask. */
    Span extraTime() {
        return granted;
    }

    /** The parser keeps a copy of a list for each += on it. */
    private void tryUnlessHarmless() {
        if (!passed
                && (characters > HARMLESS_CHARACTERS
                        || characters * Math.pow(GROWTH_A_SUBSTITUTION, substitutions) * (1 + appends)
                                > HARMLESS_EXPANSION
                        || appends > HARMLESS_APPENDS
                        || names > HARMLESS_NAMES)) {
            granted = WALL_TIME.times(2);
            run();
            passed = true;
        }
    }

    private void run() {
        String remedy = ": look for substitutions that multiply each other, and for long ranges of nodes";
        try {
            // The locale decides how Java encodes a file's name.
            Program java =
                    Program.start(command(), Maps.filterKeys(System.getenv(), name -> name.matches("LANG|LC_.*")), 200);
            Process process = java.process();
            java.awaitOrKill(WALL_TIME, () -> !process.isAlive() || hasUsedItsTime(process));
            if (process.isAlive() || process.exitValue() == 128 + Signal.KILL.number()) {
                java.kill();
                throw new Failed("the configuration takes too long to read" + remedy);
            }
            if (process.exitValue() == OUT_OF_MEMORY) {
                throw new Failed("the configuration takes too much memory to read" + remedy);
            }
            if (process.exitValue() != 0) {
                throw new IOException(java.output().strip());
            }
        } catch (IOException failed) {
            throw new Failed("cannot start Java to try this large configuration (" + failed.getMessage()
                    + "): restart the agent if Java has been updated");
        }
    }

    private static boolean hasUsedItsTime(Process process) {
        return process.info().totalCpuDuration().orElse(Duration.ZERO).compareTo(CPU_TIME) > 0;
    }

    private List<String> command() {
        String classPath = Splitter.on(':')
                .splitToStream(System.getProperty("java.class.path"))
                .map(entry -> new File(entry).getAbsolutePath())
                .collect(Collectors.joining(":"));
        return List.of(
                System.getProperty("java.home") + "/bin/java",
                "-Xmx" + HEAP.bytes(),
                "-Xmn4m",
                "-XX:+ExitOnOutOfMemoryError",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-XX:CompressedClassSpaceSize=64m",
                "-cp",
                classPath,
                TrialReading.class.getName(),
                file.path().toString());
    }

    /** The second JVM. It does all that the agent will do with the file, and leaves it to the agent to name mistakes. */
    public static void main(String[] arguments) {
        ConfigFile file = new ConfigFile(Path.of(arguments[0]), false);
        // Halt after the time limit, in case the process that started this JVM has died and cannot kill it.
        CompletableFuture.delayedExecutor(WALL_TIME.nanos(), TimeUnit.NANOSECONDS)
                .execute(() -> Runtime.getRuntime().halt(128 + Signal.KILL.number()));
        Loaded loaded = SettingsLoader.readUntried(file, new SettingsLoader.Disk());
        byte[] copy = loaded.snapshot();
        try {
            System.gc();
            long kept =
                    Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
            System.exit(kept > MOST_KEPT.bytes() ? OUT_OF_MEMORY : 0);
        } finally {
            Reference.reachabilityFence(loaded);
            Reference.reachabilityFence(copy);
        }
    }
}

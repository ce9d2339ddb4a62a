package org.cgwarden.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.base.Suppliers;
import com.google.common.base.Throwables;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigObject;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Inode;
import org.cgwarden.model.host.Uid;
import org.cgwarden.tools.TimedCalls;

/** Reads the configuration, strictly. */
public final class SettingsLoader {
    private static final Pattern RESERVED = Pattern.compile("'(.)'(?: is not allowed outside quotes| not followed by)");

    /** How long to wait for files that hang, as on a dead server. */
    private static final Span PATIENCE = Span.seconds(10);

    /** The parser calls itself for each += on one list, and each file of conf.d may have one. */
    private static final Size STACK = Size.mebibytes(4);

    private static final int MOST_PARTS_OF_A_KEY = 256;
    private static final String TOO_LONG = "a key or a chain of substitutions is too long to follow: shorten it";

    private SettingsLoader() {}

    /** Refuses a bad file with its first error. */
    public static Loaded load(ConfigFile file) {
        return read(file).orRefuse();
    }

    /** Gives a bad file's errors in place of refusing it. */
    public static Loaded read(ConfigFile file) {
        return read(file, new Disk(), new TrialReading(file, false), PATIENCE);
    }

    /**
     * Reads with no bound on time or memory. It is for a configuration that has loaded before, and for the trial
     * itself.
     */
    static Loaded readUntried(ConfigFile file, Sources.Reader reader) {
        return read(file, reader, new TrialReading(file, true), Span.UNLIMITED);
    }

    /** The files in conf.d that were not read, other than hidden ones. */
    public static List<Path> ignored(Loaded loaded) {
        try (Stream<Path> files = Files.list(Sources.dropInsOf(loaded.file().path()))) {
            return files.filter(file -> !file.toFile().getName().startsWith("."))
                    .filter(file -> loaded.texts().keySet().stream()
                            .noneMatch(read ->
                                    read.normalize().startsWith(file.normalize()) || Sources.isSame(read, file)))
                    .sorted()
                    .toList();
        } catch (IOException noSuchDirectory) {
            return List.of();
        }
    }

    private static Loaded read(ConfigFile file, Sources.Reader reader, TrialReading trial, Span patience) {
        Span deadline = Span.sinceBoot().plus(patience);
        Problems problems = new Problems(file.path());
        Sources sources = new Sources(reader, problems, trial);
        try {
            return new TimedCalls<Loaded>("configuration", 1, STACK)
                    .start(file, () -> {
                        Section root = new Section("", resolve(file, sources, problems), problems);
                        Settings settings = SettingsSchema.read(root, trial::countNames);
                        root.refuseUnknownKeys(
                                Suppliers.memoize(() -> root.knownPaths().toList()), sources.substituted());
                        return new Loaded(file, settings, sources.texts(), problems.lines(), problems.warnings());
                    })
                    .awaitWhileAtWork(() -> deadline.plus(trial.extraTime()), patience);
        } catch (TrialReading.Failed failed) {
            return unread(file, sources, String.valueOf(failed.getMessage()));
        } catch (InterruptedIOException late) {
            return unread(
                    file,
                    sources,
                    "the configuration was not read within " + patience + ": look for a file that hangs");
        } catch (IOException | RuntimeException failed) {
            return unread(
                    file,
                    sources,
                    "the configuration cannot be read (" + Throwables.getRootCause(failed) + "): simplify it");
        }
    }

    private static Loaded unread(ConfigFile file, Sources sources, String why) {
        return new Loaded(
                file,
                Settings.builtIn(),
                sources.texts(),
                List.of(Text.printable(file.path() + ": " + why)),
                List.of());
    }

    private static ConfigObject resolve(ConfigFile file, Sources sources, Problems problems) {
        try {
            ConfigObject parsed = sources.withDropIns(file.path(), parseMain(file, sources, problems));
            if (isTooDeep(parsed)) {
                problems.add(file.path(), 0, TOO_LONG);
            } else if (problems.isEmpty()) {
                // Resolve only if nothing has failed. A failed include leaves substitutions undefined, and their errors
                // would bury the real one.
                return sources.resolve(parsed);
            }
        } catch (ConfigException e) {
            problems.add(e.origin(), describe(e));
        } catch (StackOverflowError e) {
            problems.add(file.path(), 0, TOO_LONG);
        }
        return ConfigFactory.empty().root();
    }

    /** Whether a long key overflows the stack depends on what the JVM has compiled, so its parts are counted. */
    private static boolean isTooDeep(ConfigObject root) {
        List<ConfigObject> level = List.of(root);
        for (int parts = 0; parts < MOST_PARTS_OF_A_KEY && !level.isEmpty(); parts++) {
            level = level.stream().flatMap(SettingsLoader::objectsIn).toList();
        }
        return !level.isEmpty();
    }

    private static Stream<ConfigObject> objectsIn(ConfigObject object) {
        try {
            return object.values().stream()
                    .filter(ConfigObject.class::isInstance)
                    .map(ConfigObject.class::cast);
        } catch (ConfigException.NotResolved awaitsASubstitution) {
            return Stream.empty();
        }
    }

    private static ConfigObject parseMain(ConfigFile file, Sources sources, Problems problems) {
        try {
            return sources.parse(file.path());
        } catch (IOException e) {
            if (file.named() || !(e instanceof NoSuchFileException) || Files.isSymbolicLink(file.path())) {
                problems.add(
                        file.path(),
                        0,
                        "cannot read the configuration: " + FileFaults.cause(e)
                                + ": mend that, or name another file in CGWARDEN_CONFIG");
            }
            return ConfigFactory.empty().root();
        }
    }

    private static String describe(ConfigException failure) {
        String message = AddedRules.asWritten(String.valueOf(failure.getMessage()));
        if (failure.origin() != null) {
            message = message.replace(failure.origin().description() + ": ", "");
        }
        if (failure instanceof ConfigException.UnresolvedSubstitution) {
            return message + ": define it in the configuration; environment variables are not read";
        }
        if (message.contains("got ':'")) {
            return "a value that holds a colon needs double quotes: write it like \"01:00:00\" or \"127.0.0.1:9306\"";
        }
        if (message.indexOf(Ascii.ESC) >= 0) {
            return "the line holds a terminal's colour codes: remove them";
        }
        Matcher reserved = RESERVED.matcher(message);
        if (reserved.find()) {
            return "a value that holds " + reserved.group(1) + " needs double quotes: write it like \"gpu-*\"";
        }
        if (message.contains("non-object-or-list, SimpleConfigObject(") && message.contains("and SimpleConfigList(")) {
            return "a list cannot be added to a block: write every rule as rules += { ... }";
        }
        if (message.contains("Cannot concatenate object or list with a non-object-or-list")) {
            return "text runs into a bracket: put double quotes around a value that holds one, like \"gpu[01-16]\","
                    + " and [ ] around one that += adds to";
        }
        if (message.contains("got '='")) {
            return "two settings run together: put a comma or a line break between them";
        }
        if (message.contains("trailing tokens after first object")) {
            return "the file goes on after its outermost bracket: write a section as name { key = value }";
        }
        return Text.cut(
                message.replace(", or you may be able to rename the file .properties rather than .conf", ""),
                400,
                "...");
    }

    static final class Disk implements Sources.Reader {
        @Override
        public String read(Path file) throws IOException {
            try (InputStream in = Files.newInputStream(file)) {
                byte[] bytes = in.readNBytes(Sources.MOST_BYTES + 1);
                if (bytes.length > Sources.MOST_BYTES) {
                    throw new IOException("it is larger than " + new Size(Sources.MOST_BYTES));
                }
                return new String(bytes, UTF_8);
            }
        }

        /** Checks who owns the directory: if the main file lies in a place like /tmp, anybody could have made it. */
        @Override
        public List<Path> list(Path directory, Path main) throws IOException {
            if (!Files.isDirectory(directory)) {
                return List.of();
            }
            Uid owner = Inode.of(directory).owner();
            if (!owner.isRoot()
                    && !owner.equals(Inode.self())
                    && !(Files.exists(main) && owner.equals(Inode.of(main).owner()))) {
                throw new IOException("it belongs neither to root nor to the owner of " + main.getFileName());
            }
            try (Stream<Path> files = Files.list(directory)) {
                return files.filter(file -> !Files.isDirectory(file)).toList();
            }
        }
    }
}

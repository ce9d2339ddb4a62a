package org.cgwarden.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigObject;
import com.typesafe.config.ConfigResolveOptions;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Inode;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Uid;

/** Reads the configuration, strictly. */
public final class SettingsLoader {
    /** The agent, {@code check} and {@code explain} have different environments, and must read the same settings. */
    private static final ConfigResolveOptions RESOLVE = ConfigResolveOptions.noSystem();

    private static final Pattern RESERVED = Pattern.compile("'(.)'(?: is not allowed outside quotes| not followed by)");

    private SettingsLoader() {}

    /** Refuses a bad file with its first error. */
    public static Loaded load(ConfigFile file) {
        return load(file, new Disk());
    }

    /** Every error, a line each that begins with file and line. Empty if {@link #load} would succeed. */
    public static List<String> errors(ConfigFile file) {
        Problems problems = new Problems(file.path());
        read(file, new Disk(), problems);
        return problems.lines();
    }

    /** What lies in conf.d and was not read, but for hidden files. */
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

    static Loaded load(ConfigFile file, Sources.Reader reader) {
        Problems problems = new Problems(file.path());
        Loaded loaded = read(file, reader, problems);
        if (problems.isEmpty()) {
            return loaded;
        }
        List<String> errors = problems.lines();
        String more = errors.size() == 1 ? "" : " (and " + (errors.size() - 1) + " more: run cgwarden check)";
        throw Refusal.ofNode(errors.get(0) + more);
    }

    private static Loaded read(ConfigFile file, Sources.Reader reader, Problems problems) {
        Sources sources = new Sources(reader, problems);
        Section root = new Section("", resolve(file, sources, problems), problems);
        Settings settings = SettingsSchema.read(root);
        root.refuseUnknownKeys(root, sources.substituted());
        return new Loaded(file, settings, sources.texts(), problems.warnings());
    }

    private static ConfigObject resolve(ConfigFile file, Sources sources, Problems problems) {
        try {
            ConfigObject parsed = sources.withDropIns(file.path(), parseMain(file, sources, problems));
            // After a failed include, what its absence causes would only bury it.
            if (problems.isEmpty()) {
                return parsed.toConfig().resolve(RESOLVE).root();
            }
        } catch (ConfigException e) {
            problems.add(e.origin(), describe(e));
        } catch (StackOverflowError e) {
            problems.add(file.path(), 0, "a key or a chain of substitutions is too long to follow: shorten it");
        }
        return ConfigFactory.empty().root();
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
        String message = String.valueOf(failure.getMessage());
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
        return Ascii.truncate(
                message.replace(", or you may be able to rename the file .properties rather than .conf", ""),
                400,
                "...");
    }

    private static final class Disk implements Sources.Reader {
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

        /** Beside a file in a place like /tmp, anybody could have made that directory. */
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

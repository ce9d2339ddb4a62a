package org.cgwarden.scheduler;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Comparators;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.cgwarden.model.scheduling.Scheduler;

/**
 * One of cgwarden's hooks. It can tell whether a scheduler's setting leads to the hook, perhaps through a site's own
 * scripts. Those scripts are read and never run, so the answer is a guess. In doubt, the hook counts as reached.
 *
 * @param key the scheduler's setting that must call it, such as {@code Prolog}
 * @param file its place beneath conf, such as {@code slurm/prolog}
 * @param commands a regular expression for the cgwarden commands with which a site's script can do the hook's work
 */
public record HookScript(String key, String file, String commands) {
    private static final int MOST_SCRIPTS = 256;
    private static final int LONGEST_SCRIPT = 256 << 10;
    private static final Pattern COMMENT = Pattern.compile("(?m)(?:^|[ \\t])#.*");
    private static final Pattern WORD = Pattern.compile("[^\\s;&|<>()=`]++");
    private static final Pattern SOURCING = Pattern.compile("(?:^|[\\s;&])(?:\\.|source)\\s");
    private static final Pattern EXEC = Pattern.compile("(?:^|[\\s;&|)])exec\\s");

    /** How a setting calls the hook, from worst to best. */
    public enum Reach {
        NONE,
        AS_CHILD,
        IN_PLACE
    }

    /** The warning for a scheduler that calls no hook at all. It names that scheduler's page of the manual. */
    public static String noneIsCalled(Scheduler scheduler) {
        return "none of cgwarden's hooks is called, so jobs run untouched: see cgwarden-" + scheduler.word() + "(7)";
    }

    /** Where cgwarden's packages put the hook. */
    public String usualPath() {
        return "/usr/lib/cgwarden/conf/" + file;
    }

    /** The warning for a setting that does not lead here. {@code prefix} must stand before the path, as root@ does. */
    public String notReached(String prefix) {
        return key + " does not lead to cgwarden's hook: set it to " + prefix + usualPath()
                + ", or call that from your script";
    }

    /** The setting is a command line, whose paths may be patterns. */
    public Reach reachFrom(String setting) {
        return reachFrom("exec " + setting, "", Path.of("/"), new HashSet<>());
    }

    public boolean isReachedFrom(String setting) {
        return reachFrom(setting) != Reach.NONE;
    }

    private Reach reachFrom(String line, String script, Path directory, Set<Path> seen) {
        if (Pattern.compile("(?i:cgwarden)\\S*\\s+(?:" + commands + ")\\s.*--from")
                .matcher(line)
                .find()) {
            return Reach.IN_PLACE;
        }
        boolean sourced = SOURCING.matcher(line).find();
        Reach best = Reach.NONE;
        for (String word : WORD.matcher(line.replaceAll("[\"']", ""))
                .results()
                .map(MatchResult::group)
                .toList()) {
            // What follows a variable or $(dirname $0) may be the hook's name, or lie beside the script.
            String rest = word.replaceFirst("^.*\\$[^/]*", "");
            if (!rest.startsWith("/")) {
                continue;
            }
            if (word.contains("$") && rest.endsWith("/" + Path.of(file).getFileName()) && script.contains("cgwarden")) {
                best = Comparators.max(best, Reach.IN_PLACE);
            }
            List<Path> programs = new ArrayList<>(programs(directory + rest, line));
            if (!word.contains("$") && directory.getParent() != null) {
                programs.addAll(programs(word, line));
            }
            for (Path program : programs) {
                if (sourced || Files.isExecutable(program)) {
                    best = Comparators.max(best, reachFrom(program, seen));
                }
            }
        }
        return best == Reach.IN_PLACE && !sourced && startsChild(line) ? Reach.AS_CHILD : best;
    }

    /** A line that only sets a variable does not show how the program is run. */
    private static boolean startsChild(String line) {
        return !EXEC.matcher(line).find() && !line.matches("\\s*(?:\\w+ )?\\w+=\\S*\\s*");
    }

    private Reach reachFrom(Path program, Set<Path> seen) {
        try {
            Path real = program.toRealPath();
            // A copy of the hook does not count, because a copy cannot find the rest of cgwarden.
            if (real.endsWith(file) && Files.exists(real.resolveSibling("../hooks.bash"))) {
                return Reach.IN_PLACE;
            }
            if (!Files.isRegularFile(real) || seen.size() >= MOST_SCRIPTS || !seen.add(real)) {
                return Reach.NONE;
            }
            String script = text(real);
            Path directory = Objects.requireNonNull(program.getParent());
            return script.lines()
                    .map(line -> reachFrom(line, script, directory, seen))
                    .reduce(Reach.NONE, Comparators::max);
        } catch (AccessDeniedException notRoot) {
            return Reach.IN_PLACE;
        } catch (IOException missing) {
            return Reach.NONE;
        }
    }

    private static String text(Path script) throws IOException {
        try (InputStream stream = Files.newInputStream(script)) {
            String text = new String(stream.readNBytes(LONGEST_SCRIPT), UTF_8);
            return text.indexOf('\0') >= 0
                    ? ""
                    : COMMENT.matcher(text).replaceAll("").replace("\\\n", "");
        }
    }

    /**
     * The programs that a word names: one file, the files that match a pattern, or the files in a directory of scripts.
     */
    public static List<Path> programs(String word, String line) {
        try {
            Path path = Path.of(word);
            if (Files.isDirectory(path)) {
                return word.matches(".*\\.d/?") || line.contains("run-parts") ? matching(path, "*") : List.of();
            }
            return path.toFile().getName().matches(".*[*?\\[].*")
                    ? matching(
                            Objects.requireNonNull(path.getParent()),
                            path.toFile().getName())
                    : List.of(path);
        } catch (IOException | DirectoryIteratorException | InvalidPathException | PatternSyntaxException noPath) {
            return List.of();
        }
    }

    private static List<Path> matching(Path directory, String pattern) throws IOException {
        List<Path> found = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(directory, pattern)) {
            entries.forEach(found::add);
        }
        found.sort(Comparator.naturalOrder());
        return found;
    }
}

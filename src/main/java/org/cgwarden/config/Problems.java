package org.cgwarden.config;

import com.typesafe.config.ConfigOrigin;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.Text;
import org.cgwarden.policy.ConfigLocation;
import org.jspecify.annotations.Nullable;

/** Collects what is wrong with a configuration, so that one reading reports it all. */
final class Problems {
    /** How the parser describes an origin. For a value merged from several, this finds the first. */
    private static final Pattern ORIGIN = Pattern.compile("(?:merge of )*(.*?): ([0-9]+)");

    private record Problem(Path file, int line, String text) {
        @Override
        public String toString() {
            return Text.printable(file + (line > 0 ? ":" + line : "") + ": " + text);
        }
    }

    private final Path main;
    private final Set<Problem> found = new LinkedHashSet<>();
    private final Set<String> warnings = new LinkedHashSet<>();

    Problems(Path main) {
        this.main = main;
    }

    /** @param line 0 for the file as a whole */
    void add(Path file, int line, String text) {
        found.add(new Problem(file, line, text));
    }

    void add(@Nullable ConfigOrigin origin, String text) {
        found.add(locate(origin, text));
    }

    /** For a setting that is valid, but probably a mistake. */
    void warn(ConfigLocation place, String text) {
        warnings.add(place + ": " + text);
    }

    List<String> warnings() {
        return List.copyOf(warnings);
    }

    ConfigLocation placeOf(ConfigOrigin origin) {
        Problem at = locate(origin, "");
        return placeOf(at.file(), at.line());
    }

    /** Owners see this place in their jobs' reports, so a file is named relative to the main file's directory. */
    ConfigLocation placeOf(Path file, int line) {
        Path home = main.getParent();
        Path name = home != null && file.startsWith(home) ? home.relativize(file) : file;
        return new ConfigLocation(Text.printable(name.toString()), line);
    }

    boolean isEmpty() {
        return found.isEmpty();
    }

    List<String> lines() {
        return found.stream()
                .sorted(Comparator.comparing(Problem::file).thenComparingInt(Problem::line))
                .map(Problem::toString)
                .toList();
    }

    private Problem locate(@Nullable ConfigOrigin origin, String text) {
        Matcher parts = ORIGIN.matcher(origin == null ? "" : origin.description());
        return parts.lookingAt()
                ? new Problem(Path.of(parts.group(1)), Integer.parseInt(parts.group(2)), text)
                : new Problem(main, 0, text);
    }
}

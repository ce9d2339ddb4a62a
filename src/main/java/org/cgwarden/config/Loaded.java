package org.cgwarden.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.typesafe.config.ConfigRenderOptions;
import com.typesafe.config.ConfigValueFactory;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.model.Refusal;
import org.cgwarden.policy.Policy;

/**
 * The result of reading the configuration, with the texts from which it can be read again.
 *
 * @param settings unfit for use if there are errors
 * @param texts the text of the file and of each file that it includes; empty if the built-in defaults were used
 * @param errors a line each, which begins with file and line
 * @param doubts the warnings that came up during the reading
 */
public record Loaded(
        ConfigFile file, Settings settings, Map<Path, String> texts, List<String> errors, List<String> doubts) {
    static final int SNAPSHOT_FORMAT = 1;

    /** Each rule is compared with every other, which takes too long for more than this many. */
    private static final int MOST_COMPARED = 1000;

    private static final int COMPARED_AT_A_TIME = 25;
    private static final Pattern STATE_DIR =
            Pattern.compile("(?i)state-dir\"?\\h*[=:]\\h*(?:\"(/[^\"\\n]*)|(/[^\\s,}#]*))");

    /** Refuses a bad file with its first error. */
    @CanIgnoreReturnValue
    public Loaded orRefuse() {
        if (errors.isEmpty()) {
            return this;
        }
        String more = errors.size() == 1 ? "" : " (and " + (errors.size() - 1) + " more: run cgwarden check)";
        throw Refusal.ofNode(errors.get(0) + more);
    }

    public boolean isBuiltIn() {
        return texts.isEmpty();
    }

    /** A line for each setting that is valid but probably a mistake on any host. Each begins with file and line. */
    public List<String> warnings() {
        LocalDate today = LocalDate.now(ZoneId.systemDefault());
        Policy policy = settings.policy();
        Set<String> found = new LinkedHashSet<>(doubts);
        if (policy.rules().size() <= MOST_COMPARED) {
            found.addAll(policy.warnings(today));
        } else {
            Lists.partition(policy.rules(), COMPARED_AT_A_TIME)
                    .forEach(some -> found.addAll(new Policy(policy.general(), some).warnings(today)));
        }
        return List.copyOf(found);
    }

    /** Each state directory that the files may mean, even if they cannot be parsed. */
    public Stream<Path> possibleStateDirs() {
        Stream<Path> written = texts.values().stream()
                .flatMap(text -> STATE_DIR.matcher(text).results())
                .map(found -> Objects.requireNonNullElse(found.group(1), found.group(2)))
                .filter(CharMatcher.inRange(' ', '~')::matchesAllOf)
                .map(Path::of);
        return Stream.concat(Stream.of(settings.agent().stateDir()), written);
    }

    /** The texts as one JSON object, for {@link LastGoodSettings}. */
    byte[] snapshot() {
        Map<String, String> files = new LinkedHashMap<>();
        texts.forEach((path, text) -> files.put(path.toString(), text));
        return ConfigValueFactory.fromMap(
                        Map.of("format", SNAPSHOT_FORMAT, "path", file.path().toString(), "files", files))
                .render(ConfigRenderOptions.concise())
                .getBytes(UTF_8);
    }
}

package org.cgwarden.config;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigList;
import com.typesafe.config.ConfigObject;
import com.typesafe.config.ConfigParseOptions;
import com.typesafe.config.ConfigResolveOptions;
import com.typesafe.config.ConfigValue;
import com.typesafe.config.ConfigValueFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Takes over {@code rules += ...} from the parser, whose time and stack for each grow with all those before it. A run
 * of additions, between which nothing else touches the rules, reaches the parser as one addition of a placeholder.
 * Every line stays where it was, for the sake of messages:
 *
 * <pre>
 * rules += { a }      rules += _added_0, _added_0 = { a }
 * rules += { b }      _added_1 = { b }
 * </pre>
 */
final class AddedRules {
    private static final String RULES = "rules";
    private static final String OWN_KEY = "_added_";

    /** The keys of each run, by its placeholder. */
    private final Map<String, List<String>> runs = new HashMap<>();

    private final Map<String, ConfigValue> rules = new HashMap<>();
    private int keys;

    /** The run with which the last file ended. The next file of conf.d goes on with it. */
    private @Nullable String openRun;

    /** Where the key of one {@code rules +=} begins in a text, and where its operator ends. */
    record Addition(int start, int end) {}

    /** Parses a text in which those runs of additions were found, and keeps their rules for {@link #resolve}. */
    ConfigObject parse(String text, List<List<Addition>> found, boolean included, ConfigParseOptions options) {
        StringBuilder rewritten = new StringBuilder();
        Set<String> made = new HashSet<>();
        int copied = 0;
        String placeholder = included ? null : openRun;
        for (int index = 0; index < found.size(); index++) {
            placeholder = index == 0 ? placeholder : null;
            for (Addition addition : found.get(index)) {
                String key = OWN_KEY + keys++;
                placeholder = Objects.requireNonNullElse(placeholder, key);
                made.add(key);
                runs.computeIfAbsent(placeholder, unused -> new ArrayList<>()).add(key);
                rewritten.append(text, copied, addition.start());
                rewritten
                        .append(key.equals(placeholder) ? "rules += " + key + ", " : "")
                        .append(key + " =");
                copied = addition.end();
            }
        }
        openRun = included ? openRun : placeholder;
        ConfigObject parsed = ConfigFactory.parseString(rewritten + text.substring(copied), options)
                .root();
        Map<String, ConfigValue> others = new HashMap<>();
        parsed.keySet().forEach(key -> (made.contains(key) ? rules : others).put(key, parsed.get(key)));
        return ConfigValueFactory.fromMap(others).withOrigin(parsed.origin());
    }

    /** Makes every substitution, and puts the rules in the place of each placeholder. */
    ConfigObject resolve(ConfigObject parsed, ConfigResolveOptions options) {
        Config root = parsed.toConfig().resolve(options);
        if (!(root.root().get(RULES) instanceof ConfigList list)) {
            return root.root();
        }
        List<ConfigValue> all = new ArrayList<>();
        for (ConfigValue element : list) {
            List<String> run = element.unwrapped() instanceof String placeholder ? runs.get(placeholder) : null;
            if (run == null) {
                all.add(element);
            } else {
                // An optional substitution may leave no rule.
                run.stream()
                        .filter(rules::containsKey)
                        .map(key -> root.withValue(key, rules.get(key))
                                .resolve(options)
                                .root()
                                .get(key))
                        .filter(Objects::nonNull)
                        .forEach(all::add);
            }
        }
        return root.root().withValue(RULES, ConfigValueFactory.fromIterable(all).withOrigin(list.origin()));
    }

    /** Takes the keys that this class has made up out of a message from the parser. */
    static String asWritten(String message) {
        return message.replaceAll(OWN_KEY + "[0-9]+", RULES);
    }
}

package org.cgwarden.config;

import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigList;
import com.typesafe.config.ConfigObject;
import com.typesafe.config.ConfigValue;
import com.typesafe.config.ConfigValueType;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.policy.ConfigLocation;
import org.cgwarden.policy.Placed;
import org.jspecify.annotations.Nullable;

/**
 * One block of the configuration. A key is known if the schema asks for it. A bad value is noted as a problem and read
 * as absent, so that reading goes on.
 */
final class Section {
    private final String path;
    private final ConfigObject object;
    private final Problems problems;
    private final Set<String> known = new LinkedHashSet<>();
    private final List<Section> children = new ArrayList<>();

    Section(String path, ConfigObject object, Problems problems) {
        this.path = path;
        this.object = object;
        this.problems = problems;
    }

    Section section(String key) {
        return child(key, find(key));
    }

    List<Section> sections(String key) {
        ConfigValue value = find(key);
        if (value instanceof ConfigList list) {
            return list.stream().map(element -> child(key, element)).toList();
        }
        if (value != null) {
            problems.add(value.origin(), pathOf(key) + " must be a list: add each with " + key + " += { ... }");
        }
        return List.of();
    }

    /** Allows a key whose content is the admin's own business. */
    void ignore(String key) {
        find(key);
    }

    <T> T value(String key, Function<String, T> parser, T fallback) {
        ConfigValue value = find(key);
        return value == null ? fallback : Objects.requireNonNullElse(parse(key, value, parser), fallback);
    }

    /** For a key that is off by default. An empty string also turns it off. */
    <T> @Nullable T unlessEmpty(String key, Function<String, T> parser) {
        ConfigValue value = find(key);
        return value == null || "".equals(value.unwrapped()) ? null : parse(key, value, parser);
    }

    <T> @Nullable Placed<T> placed(String key, Function<String, T> parser) {
        ConfigValue value = find(key);
        if (value == null) {
            return null;
        }
        T parsed = parse(key, value, parser);
        return parsed == null ? null : new Placed<>(parsed, problems.placeOf(value.origin()));
    }

    /** One value or a list of them. */
    <T> List<T> list(String key, Function<String, T> parser, List<T> fallback) {
        ConfigValue value = find(key);
        if (value == null) {
            return fallback;
        }
        List<T> parsed = new ArrayList<>();
        for (ConfigValue element : value instanceof ConfigList list ? list : List.of(value)) {
            T one = parse(key, element, parser);
            if (one != null) {
                parsed.add(one);
            }
        }
        return List.copyOf(parsed);
    }

    boolean isEmptyList(String key) {
        return find(key) instanceof ConfigList list && list.isEmpty();
    }

    ConfigLocation place() {
        return problems.placeOf(object.origin());
    }

    void refuse(String key, String why) {
        ConfigValue value = find(key);
        problems.add((value == null ? object : value).origin(), pathOf(key) + ": " + why);
    }

    /** The key must be present. */
    void warn(String key, String why) {
        problems.warn(problems.placeOf(Objects.requireNonNull(find(key)).origin()), pathOf(key) + ": " + why);
    }

    /** The path of every key that was asked for, in this block and below. */
    Stream<String> knownPaths() {
        return Stream.concat(known.stream().map(this::pathOf), children.stream().flatMap(Section::knownPaths))
                .distinct();
    }

    /** Call after reading. A key that a substitution uses is the admin's own, not a misspelling. */
    void refuseUnknownKeys(Supplier<List<String>> everyKnownPath, Set<String> substituted) {
        object.forEach((key, value) -> {
            String own = pathOf(key);
            if (!known.contains(key.toLowerCase(Locale.ROOT)) && !substituted.contains(own)) {
                problems.add(
                        value.origin(),
                        "unknown key " + Text.quote(own) + ": "
                                + Spelling.advice(key, known, everyKnownPath.get(), path));
            }
        });
        children.forEach(child -> child.refuseUnknownKeys(everyKnownPath, substituted));
    }

    private Section child(String key, @Nullable ConfigValue value) {
        if (value != null && !(value instanceof ConfigObject)) {
            problems.add(value.origin(), pathOf(key) + " must hold keys in braces: write { key = value }");
        }
        Section child = new Section(
                pathOf(key),
                value instanceof ConfigObject block
                        ? block
                        : ConfigFactory.empty().root(),
                problems);
        children.add(child);
        return child;
    }

    private <T> @Nullable T parse(String key, ConfigValue value, Function<String, T> parser) {
        if (value instanceof ConfigObject || value instanceof ConfigList || value.valueType() == ConfigValueType.NULL) {
            problems.add(value.origin(), pathOf(key) + " takes a plain value: write " + key + " = VALUE");
            return null;
        }
        try {
            // Unlike unwrapped(), this keeps a number as it was typed, such as a queue named 007.
            return parser.apply(value.atKey("value").getString("value"));
        } catch (Refusal e) {
            problems.add(value.origin(), pathOf(key) + ": " + e.getMessage());
            return null;
        }
    }

    /** Finds the key in any letter case. A key that is set to HOCON's null counts as absent. */
    private @Nullable ConfigValue find(String key) {
        known.add(key);
        List<String> spellings = object.keySet().stream()
                .filter(spelling -> spelling.toLowerCase(Locale.ROOT).equals(key))
                .sorted()
                .toList();
        ConfigValue value = spellings.isEmpty() ? null : object.get(spellings.get(0));
        if (value != null && spellings.size() > 1) {
            problems.add(
                    value.origin(),
                    pathOf(key) + " is written both as " + String.join(" and as ", spellings) + ": use one spelling");
        }
        return value == null || value.valueType() == ConfigValueType.NULL ? null : value;
    }

    private String pathOf(String key) {
        return path.isEmpty() ? key : path + "." + key;
    }
}

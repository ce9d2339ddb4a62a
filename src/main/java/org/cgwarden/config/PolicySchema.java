package org.cgwarden.config;

import com.google.common.base.CharMatcher;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntConsumer;
import org.cgwarden.model.Count;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.OnOom;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.job.Summary;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.policy.ConfigLocation;
import org.cgwarden.policy.LimitKey;
import org.cgwarden.policy.Match;
import org.cgwarden.policy.MinimumLimits;
import org.cgwarden.policy.Names;
import org.cgwarden.policy.Placed;
import org.cgwarden.policy.Policy;
import org.cgwarden.policy.Rule;
import org.cgwarden.policy.Stated;
import org.cgwarden.policy.Terms;
import org.jspecify.annotations.Nullable;

/** The keys that decide what a job gets. */
final class PolicySchema {
    /** Characters that are special in a shell's patterns or in regular expressions, but not in a rule. */
    private static final CharMatcher FOREIGN_WILDCARDS = CharMatcher.anyOf("?[]{}()|^");

    private PolicySchema() {}

    static Policy read(Section root, Settings.Agent agent, IntConsumer expanded) {
        Terms general = terms(root);
        List<Rule> rules = new ArrayList<>();
        for (Section rule : root.sections("rules")) {
            String position = "#" + (rules.size() + 1);
            String name = rule.value(
                    "name", text -> Text.checkedName("rule name", text, 64).strip(), position);
            rules.add(new Rule(
                    name,
                    rule.place(),
                    match(rule.section("match"), agent, expanded),
                    rule.unlessEmpty("until", Values::day),
                    rule.unlessEmpty("continue", Values::flag),
                    terms(rule)));
        }
        return new Policy(general, rules);
    }

    private static Terms terms(Section section) {
        return new Terms(
                section.placed("mode", Values.keyword(Mode.class)),
                section.placed("on-oom", Values.keyword(OnOom.class)),
                section.placed("summary", Values.keyword(Summary.class)),
                section.placed("reruns", Reruns::parse),
                new LimitBlock(section.section("defaults")).read(Values::slots, Gpu::parseCount),
                new LimitBlock(section.section("maximum")).read(Values::mostSlots, Values::mostGpus));
    }

    private static Match match(Section match, Settings.Agent agent, IntConsumer expanded) {
        Names nodes = names(match, "node", text -> {
            List<String> names = Values.nodes(text);
            expanded.accept(names.size());
            return names;
        });
        if (agent.nodeName() == null) {
            doubt(
                    match,
                    "node",
                    nodes,
                    CharMatcher.is('.'),
                    "a node goes by its short host name, unless agent.node-name is set: leave the domain out");
        }
        return new Match(
                names(match, "queue", Values::pattern),
                names(match, "user", Values::pattern),
                names(match, "group", Values::pattern),
                names(match, "account", Values::pattern),
                names(match, "qos", Values::pattern),
                nodes,
                names(match, "name", Values::pattern),
                flag(match, "interactive"),
                flag(match, "gpus"));
    }

    private static Names flag(Section match, String key) {
        Boolean wanted = match.unlessEmpty(key, Values::flag);
        return new Names(wanted == null ? Set.of() : Set.of(wanted.toString()));
    }

    private static Names names(Section match, String key, Function<String, List<String>> parser) {
        if (match.isEmptyList(key)) {
            match.refuse(key, "an empty list can never match: name one, or leave the key out to match any");
        }
        Names names = new Names(ImmutableSet.copyOf(Iterables.concat(match.list(key, parser, List.of()))));
        doubt(
                match,
                key,
                names,
                FOREIGN_WILDCARDS,
                "only * stands for other text: use that, or a list like [first, second]");
        // A job's name, and a directory service's users and groups, may well have spaces.
        if (!Set.of("name", "user", "group").contains(key)) {
            doubt(
                    match,
                    key,
                    names,
                    CharMatcher.anyOf(" ;"),
                    "it is taken for one name: write a list like [first, second]");
        }
        return names;
    }

    private static void doubt(Section match, String key, Names names, CharMatcher odd, String why) {
        names.patterns().stream()
                .filter(odd::matchesAnyOf)
                .findFirst()
                .ifPresent(name -> match.warn(key, Text.quote(name) + " will hardly match, since " + why));
    }

    /** One {@code defaults} or {@code maximum} block. */
    private static final class LimitBlock {
        private final Section section;
        private final Map<LimitKey, ConfigLocation> places = new EnumMap<>(LimitKey.class);

        LimitBlock(Section section) {
            this.section = section;
        }

        Stated read(Function<String, Integer> slots, Function<String, Integer> gpus) {
            LimitValues values = new LimitValues(
                    value(LimitKey.SLOTS, slots),
                    memory(),
                    value(LimitKey.SWAP, Size::parse),
                    time(LimitKey.CPU_TIME),
                    time(LimitKey.CPU_TIME_SOFT),
                    time(LimitKey.WALL_TIME),
                    value(LimitKey.PIDS, Count::parse),
                    value(LimitKey.GPUS, gpus),
                    cpuTimePerSlot(),
                    time(LimitKey.IDLE_TIME),
                    time(LimitKey.GPU_IDLE_TIME));
            return new Stated(values, places);
        }

        private LimitValues.@Nullable Memory memory() {
            Function<String, Size> parser = text -> MinimumLimits.memory(Size.parse(text));
            Size whole = value(LimitKey.MEMORY, parser);
            Placed<Size> perSlot = section.placed("memory-per-slot", parser);
            if (perSlot == null) {
                return whole == null ? null : new LimitValues.Memory(whole, false);
            }
            if (whole != null) {
                section.refuse(
                        "memory", "memory-per-slot (" + perSlot.place() + ") sets the same limit: keep one of them");
            }
            places.put(LimitKey.MEMORY, perSlot.place());
            return new LimitValues.Memory(perSlot.value(), true);
        }

        /** Must be called after {@code cpu-time} has been read, to notice that both keys are set. */
        private @Nullable Span cpuTimePerSlot() {
            Placed<Span> perSlot = section.placed("cpu-time-per-slot", text -> MinimumLimits.time(Span.parse(text)));
            if (perSlot != null && places.put(LimitKey.CPU_TIME, perSlot.place()) != null) {
                section.refuse(
                        "cpu-time",
                        "cpu-time-per-slot (" + perSlot.place() + ") sets the same limit: keep one of them");
            }
            return perSlot == null ? null : perSlot.value();
        }

        private @Nullable Span time(LimitKey key) {
            return value(key, text -> MinimumLimits.time(Span.parse(text)));
        }

        private <T> @Nullable T value(LimitKey key, Function<String, T> parser) {
            Placed<T> placed = section.placed(key.word(), parser);
            if (placed == null) {
                return null;
            }
            places.put(key, placed.place());
            return placed.value();
        }
    }
}

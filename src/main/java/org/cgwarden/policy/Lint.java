package org.cgwarden.policy;

import com.google.common.base.Strings;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import com.google.common.math.LongMath;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Count;
import org.cgwarden.model.limit.LimitValues;
import org.jspecify.annotations.Nullable;

/**
 * Finds likely mistakes in a policy: a rule that no job can reach, an exception that stands after the general rule or
 * silently drops that rule's limits, and a default that is above the maximum.
 */
final class Lint {
    /** Stands for a name that no rule has. */
    private static final Set<String> ANOTHER = Set.of("");

    private static final int MOST_CASES = 100_000;

    private final Terms general;
    private final List<String> findings = new ArrayList<>();

    private Lint(Terms general) {
        this.general = general;
    }

    static List<String> of(Policy policy) {
        Lint lint = new Lint(policy.general());
        lint.compareDefaults(policy.general());
        for (int index = 0; index < policy.rules().size(); index++) {
            Rule rule = policy.rules().get(index);
            List<Rule> earlier = policy.rules().subList(0, index);
            unreachable(rule, earlier).or(() -> tooLate(rule, earlier)).ifPresent(lint.findings::add);
            lint.checkException(
                    rule, policy.rules().subList(index + 1, policy.rules().size()));
            lint.compareDefaults(rule.terms());
        }
        return List.copyOf(lint.findings);
    }

    /**
     * Tries one job for each combination of the rule's names. An owner who is in just one of the rule's groups is
     * enough, since more groups only make an earlier rule likelier to match.
     */
    private static Optional<String> unreachable(Rule rule, List<Rule> earlier) {
        Set<Rule> takers = new LinkedHashSet<>();
        List<Set<String>> cases =
                Lists.transform(rule.match().parts(), names -> names.isOpen() ? ANOTHER : names.patterns());
        if (cases.stream().mapToLong(Set::size).reduce(1, LongMath::saturatedMultiply) > MOST_CASES) {
            return Optional.empty();
        }
        for (List<String> job : Sets.cartesianProduct(cases)) {
            // If an earlier pattern fits this pattern's text, stars included, it fits every name that this pattern
            // does.
            Optional<Rule> taker = earlier.stream()
                    .filter(other -> other.isLast()
                            && (other.until() == null
                                    || rule.hasExpiredBy(other.until().plusDays(1)))
                            && Streams.zip(
                                            other.match().parts().stream(),
                                            job.stream(),
                                            (names, name) -> names.fit(Strings.emptyToNull(name)))
                                    .allMatch(fits -> fits))
                    .findFirst();
            if (taker.isEmpty()) {
                return Optional.empty();
            }
            takers.add(taker.get());
        }
        return Optional.of(rule.place() + ": " + rule.title() + " can never match, because its jobs all go to "
                + earlier.stream()
                        .filter(takers::contains)
                        .map(other -> other.title() + " (" + other.place() + ")")
                        .collect(Collectors.joining(" and "))
                + ": move it up, or remove it");
    }

    /**
     * Finds an exception that an earlier, wider rule overrides. A later rule is often meant as a fallback, so it is
     * reported only if it continues, expires, or names users in another file.
     */
    private static Optional<String> tooLate(Rule rule, List<Rule> earlier) {
        return earlier.stream()
                .filter(other -> !rule.isLast()
                        || rule.until() != null
                        || (!rule.match().users().isOpen()
                                && !rule.place().file().equals(other.place().file())))
                .filter(other -> losesTo(rule, other))
                .findFirst()
                .map(other -> rule.place() + ": " + rule.title() + " loses to " + other.title() + " (" + other.place()
                        + "), which comes first, for the jobs that match both: move it before that one"
                        + (other.isLast() ? ", or give that one continue = false if this is meant" : ""));
    }

    private static boolean losesTo(Rule rule, Rule earlier) {
        boolean exception = rule.match().isExceptionTo(earlier.match());
        if (!earlier.isLast()) {
            return exception && !Collections.disjoint(limitKeys(rule), limitKeys(earlier));
        }
        // A rule that continues is meant to add to whichever other rule a job has.
        boolean addsToOthers = !rule.isLast() && rule.match().overlaps(earlier.match());
        return earlier.continues() == null && (exception || addsToOthers);
    }

    private static Set<String> limitKeys(Rule rule) {
        return Stream.concat(
                        keys("defaults.", rule.terms().defaults()),
                        keys("maximum.", rule.terms().maximum()))
                .collect(ImmutableSet.toImmutableSet());
    }

    private static Stream<String> keys(String block, Stated stated) {
        return stated.places().keySet().stream().sorted().map(key -> block + key.word());
    }

    private void checkException(Rule rule, List<Rule> later) {
        for (Rule other : rule.continues() == null ? later : List.<Rule>of()) {
            Set<String> dropped = Sets.difference(limitKeys(other), limitKeys(rule));
            if (!dropped.isEmpty() && rule.match().isExceptionTo(other.match())) {
                findings.add(rule.place() + ": the jobs of " + rule.title() + " do not get "
                        + String.join(", ", dropped) + " from " + other.title() + " (" + other.place()
                        + "): add continue = true, or continue = false if that is meant");
                return;
            }
        }
    }

    /** A rule's maximum below the general default is no mistake: that is how a rule tightens a limit. */
    private void compareDefaults(Terms terms) {
        int slots = Objects.requireNonNullElse(
                terms.defaults().values().or(general.defaults().values()).slots(), 1);
        compare(terms, LimitKey.SLOTS, values -> values.slots() == null ? null : new Count(values.slots()));
        compare(terms, LimitKey.MEMORY, values -> values.memoryFor(slots));
        compare(terms, LimitKey.GPUS, values -> values.gpus() == null ? null : new Count(values.gpus()));
        compare(terms, LimitKey.SWAP, LimitValues::swap);
        compare(terms, LimitKey.CPU_TIME, values -> values.cpuTimeFor(slots));
        compare(terms, LimitKey.CPU_TIME_SOFT, LimitValues::cpuTimeSoft);
        compare(terms, LimitKey.WALL_TIME, LimitValues::wallTime);
        compare(terms, LimitKey.PIDS, LimitValues::pids);
        compare(terms, LimitKey.IDLE_TIME, LimitValues::idleTime);
        compare(terms, LimitKey.GPU_IDLE_TIME, LimitValues::gpuIdleTime);
    }

    private <T extends Amount<T>> void compare(Terms terms, LimitKey key, Function<LimitValues, @Nullable T> part) {
        Stated maximum = part.apply(terms.maximum().values()) == null ? general.maximum() : terms.maximum();
        T value = part.apply(terms.defaults().values());
        T most = part.apply(maximum.values());
        // A default of "unlimited" under a maximum plainly means "as much as is allowed".
        if (value != null && most != null && !value.isUnlimited() && value.exceeds(most)) {
            findings.add(terms.defaults().placeOf(key) + ": the default " + key.word() + " of " + value
                    + " is above the maximum of " + most + " (" + maximum.placeOf(key)
                    + "): lower the default, or raise the maximum");
        }
    }
}

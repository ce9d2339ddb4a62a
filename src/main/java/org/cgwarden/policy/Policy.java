package org.cgwarden.policy;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobRequest;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.limit.Source;
import org.jspecify.annotations.Nullable;

/** The part of the configuration that decides which limits a job gets. */
public record Policy(Terms general, List<Rule> rules) {

    public Policy {
        rules = List.copyOf(rules);
    }

    /**
     * Each limit comes from the first of these that states it: the request, the scheduler, the matching rules, and the
     * defaults. Rules are matched in order, up to the first that does not continue.
     */
    public Grant grant(JobRequest request) {
        List<Rule> chain = new ArrayList<>();
        for (Rule rule : rules) {
            if (!rule.hasExpiredBy(request.day()) && rule.match().fits(request)) {
                chain.add(rule);
                if (rule.isLast()) {
                    break;
                }
            }
        }
        return new Granting(request, general, chain).grant();
    }

    /** The mode of a job whose rule sets none. */
    public Mode mode() {
        return general.mode() == null ? Mode.ENFORCE : general.mode().value();
    }

    /** A line for each setting that is valid but cannot be what the admin meant. Each begins with file and line. */
    public List<String> lint() {
        return Lint.of(this);
    }

    /** The findings of {@link #lint} for the rules in force on that day, and a line for each rule that has expired. */
    public List<String> warnings(LocalDate day) {
        List<Rule> current =
                rules.stream().filter(rule -> !rule.hasExpiredBy(day)).toList();
        return Stream.concat(new Policy(general, current).lint().stream(), expired(day).stream())
                .toList();
    }

    /** A line for each rule that no longer matches on that day. */
    List<String> expired(LocalDate day) {
        return rules.stream()
                .filter(rule -> rule.hasExpiredBy(day))
                .map(rule -> rule.place() + ": " + rule.title() + " expired after " + rule.until()
                        + ": remove it, or give it a later day")
                .toList();
    }

    /** A running job's limits after an admin's change, which no maximum lowers. */
    public static Limits update(Limits current, int slots, LimitValues change, Source source) {
        if (change.slots() != null && change.slots() != slots) {
            throw Refusal.ofRequest("the slots of a running job cannot change: start it again with --slots");
        }
        MinimumLimits.check(change, slots);
        return new Limits(
                changed(current.memory(), change.memoryFor(slots), change.memoryPerSlot(), source),
                changed(current.swap(), change.swap(), null, source),
                changed(current.cpuTime(), change.cpuTimeFor(slots), change.cpuTimePerSlot(), source),
                changed(current.cpuTimeSoft(), change.cpuTimeSoft(), null, source),
                changed(current.wallTime(), change.wallTime(), null, source),
                current.wallLeftToScheduler() && change.wallTime() == null,
                changed(current.pids(), change.pids(), null, source),
                changed(current.idleTime(), change.idleTime(), null, source),
                changed(current.gpuIdleTime(), change.gpuIdleTime(), null, source));
    }

    private static <T extends Amount<T>> Limit<T> changed(
            Limit<T> current, @Nullable T value, @Nullable T perSlot, Source source) {
        return value == null ? current : new Limit<>(value, source, false, perSlot);
    }
}

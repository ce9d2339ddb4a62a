package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.cgwarden.model.ProcessUse;
import org.cgwarden.model.Sighting;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;

/** Decides which processes a kill is put down to. Where that cannot be known, it names nobody. */
final class Culprits {
    /** A process that was seen this shortly before memory ran out was there when it did. */
    private static final Span JUST_BEFORE = Span.millis(250);

    private static final Span LAST_SAMPLE = Span.millis(1500);

    private Culprits() {}

    static List<ProcessUse> ofMemory(Witness witness, Size limit) {
        Span struckAt = Objects.requireNonNull(witness.struckAt());
        List<Sighting> fresh = witness.seen().stream()
                .filter(seen -> !struckAt.exceeds(seen.at().plus(JUST_BEFORE)))
                .toList();
        List<Sighting> told = witness.said().own().isEmpty()
                ? victimAmong(witness.said().unplaced(), witness.seen())
                : witness.said().own();
        List<ProcessUse> named = new ArrayList<>(
                told.stream().map(one -> withScript(one, told, witness.seen())).toList());
        if (told.size() <= 1) {
            // Of several of a name, any may be the victim.
            fresh.stream()
                    .filter(seen -> told.stream()
                            .noneMatch(one -> one.task().equals(seen.task())
                                    && (named.get(0).cpu() == null
                                            || Objects.equals(
                                                    named.get(0).pid(),
                                                    seen.process().pid()))))
                    .map(Sighting::process)
                    .toList()
                    .forEach(named::add);
        }
        List<ProcessUse> largest = named.stream()
                .sorted(ProcessUse.BY_MEMORY)
                .limit(ProcessUse.MOST)
                // A process also counts libraries for which the job is not charged.
                .map(one -> new ProcessUse(one.pid(), one.name(), Comparators.min(memoryOf(one), limit), one.cpu()))
                .toList();
        Size held = largest.stream().map(Culprits::memoryOf).reduce(Size.ZERO, Size::plus);
        // Without the kernel's word, the one that mattered may have gone unseen.
        return !told.isEmpty() || held.times(2).exceeds(limit) ? largest : List.of();
    }

    /** One of them is the job's. That tells enough if it was seen in the job, or if all have the same name. */
    private static List<Sighting> victimAmong(List<Sighting> victims, List<Sighting> seen) {
        List<Sighting> known = victims.stream()
                .filter(victim -> seen.stream().anyMatch(one -> isSame(one, victim)))
                .limit(1)
                .toList();
        if (!known.isEmpty() || victims.size() == 1) {
            return known.isEmpty() ? victims : known;
        }
        if (victims.stream().map(Sighting::task).distinct().count() != 1) {
            return List.of();
        }
        Sighting least = Collections.max(victims, Comparator.comparing(Sighting::process, ProcessUse.BY_MEMORY));
        return List.of(new Sighting(
                new ProcessUse(null, least.task(), least.process().memory(), null), least.task(), least.at()));
    }

    /** The kernel knows no script. In a pid namespace its ids are not ours, so a close likeness has to do. */
    private static ProcessUse withScript(Sighting told, List<Sighting> table, List<Sighting> seen) {
        Size memory = memoryOf(told.process());
        List<Sighting> alike = seen.stream()
                .filter(one -> one.task().equals(told.task())
                        && one.at().plus(LAST_SAMPLE).exceeds(told.at())
                        && (memoryOf(one.process()).times(3).exceeds(memory)
                                || one.at().plus(JUST_BEFORE).exceeds(told.at()))
                        && memory.times(2).exceeds(memoryOf(one.process())))
                .toList();
        boolean alone = alike.size() == 1
                && (memoryOf(alike.get(0).process()).times(3).exceeds(memory)
                        || table.stream()
                                        .filter(other -> other.task().equals(told.task()))
                                        .count()
                                == 1);
        return seen.stream()
                .filter(one -> isSame(one, told))
                .findFirst()
                .or(() -> alike.stream().filter(any -> alone).findFirst())
                .map(Sighting::process)
                .map(same -> new ProcessUse(same.pid(), same.name(), memory, same.cpu()))
                .orElse(told.process());
    }

    static List<ProcessUse> ofCpuTime(Witness witness, Span used) {
        Map<Boolean, List<ProcessUse>> byLateness = witness.seen().stream()
                .sorted(Comparator.comparing(Sighting::process, ProcessUse.BY_CPU))
                .collect(Collectors.partitioningBy(
                        seen -> !witness.calledAt().exceeds(seen.at()),
                        Collectors.mapping(Sighting::process, Collectors.toList())));
        List<ProcessUse> largest = new ArrayList<>(byLateness.getOrDefault(true, List.of()));
        // The kill may overtake the last census. Whoever had used over half of the time before that has used most.
        byLateness.getOrDefault(false, List.of()).stream()
                .findFirst()
                .filter(earlier -> cpuOf(earlier).times(2).exceeds(used)
                        && largest.stream().allMatch(later -> cpuOf(earlier).exceeds(cpuOf(later))))
                .ifPresent(earlier -> largest.add(0, earlier));
        // The time may have gone to processes that have left no trace.
        return largest.isEmpty() || used.exceeds(cpuOf(largest.get(0)).times(1000))
                ? List.of()
                : largest.stream().limit(ProcessUse.MOST).toList();
    }

    private static Span cpuOf(ProcessUse process) {
        return Objects.requireNonNullElse(process.cpu(), Span.ZERO);
    }

    private static boolean isSame(Sighting one, Sighting other) {
        return Objects.equals(one.process().pid(), other.process().pid())
                && one.task().equals(other.task());
    }

    private static Size memoryOf(ProcessUse process) {
        return Objects.requireNonNullElse(process.memory(), Size.ZERO);
    }
}

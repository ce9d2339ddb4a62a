package org.cgwarden.observe;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Sighting;

/** Names the processes behind a kill, from the kernel's log and the last census. It names only the job's own. */
final class Culprits {
    /** A process that was seen this shortly before memory ran out was there when it did. */
    private static final Span JUST_BEFORE = Span.millis(250);

    /** A process that was seen this long before a kill can still give the victim its script's name. */
    private static final Span LAST_SAMPLE = Span.millis(1500);

    private static final Size A_SHELL = Size.mebibytes(4);

    private Culprits() {}

    static List<ProcessUse> ofMemory(Sightings sightings, Size limit) {
        Sightings.Shortage shortage = Objects.requireNonNull(sightings.shortage());
        List<Sighting> present = sightings.seen().stream()
                .filter(seen -> !shortage.seenAt().exceeds(seen.at().plus(JUST_BEFORE)))
                .toList();
        List<Sighting> told = shortage.said().own().isEmpty()
                ? victimAmong(shortage.said().unplaced(), sightings.seen())
                : shortage.said().own();
        Stream<Sighting> named = told.stream().map(one -> withScript(one, told, sightings.seen(), present));
        // The kernel's table lists the whole job. Where it gave the victim alone, the census adds the other programs.
        Stream<Sighting> others = present.stream()
                .filter(seen -> told.isEmpty() || (told.size() == 1 && isAnother(seen, told.get(0), present)));
        List<ProcessUse> largest = Holders.of(Stream.concat(named, others).toList(), limit);
        // A census that accounts for less than half of the limit has missed the process that mattered.
        Size held = largest.stream().map(Culprits::memoryOf).reduce(Size.ZERO, Size::plus);
        return !told.isEmpty() || held.times(2).exceeds(limit)
                ? largest.stream().filter(one -> matters(one, largest.get(0))).toList()
                : List.of();
    }

    /**
     * Leaves out small processes, such as the job's shell and the process with which Slurm holds an allocation open.
     */
    private static boolean matters(ProcessUse one, ProcessUse largest) {
        return memoryOf(one).exceeds(A_SHELL.times(one.count()))
                || !memoryOf(largest).exceeds(memoryOf(one).times(2));
    }

    /**
     * Picks this job's victim from the victims of several jobs. A victim that the census saw is the job's. Failing
     * that, only the name is known, and only if all the victims share it.
     */
    private static List<Sighting> victimAmong(List<Sighting> victims, List<Sighting> seen) {
        Optional<Sighting> known = victims.stream()
                .filter(victim -> victims.size() == 1 || seen.stream().anyMatch(one -> isSame(one, victim)))
                .findFirst();
        if (known.isPresent() || victims.stream().map(Sighting::task).distinct().count() != 1) {
            return known.stream().toList();
        }
        Sighting least = Collections.max(victims, Comparator.comparing(Sighting::process, ProcessUse.BY_MEMORY));
        return List.of(new Sighting(
                new ProcessUse(null, least.task(), least.process().memory(), null), least.task(), least.at()));
    }

    /**
     * The kernel knows no script, so the name comes from the census. In a pid namespace the log's ids are not ours, and
     * a process is recognised only if it was the only one of its program.
     */
    private static Sighting withScript(
            Sighting told, List<Sighting> table, List<Sighting> seen, List<Sighting> present) {
        // The census at the kill may come too late for the victim. It will have been large at the last sample already.
        List<Sighting> namesakes = seen.stream()
                .filter(one -> one.task().equals(told.task()))
                .filter(one -> present.contains(one)
                        || (one.at().plus(LAST_SAMPLE).exceeds(told.at())
                                && memoryOf(one.process()).times(2).exceeds(memoryOf(told.process()))))
                .toList();
        boolean alone = namesakes.size() == 1
                && table.stream().filter(one -> one.task().equals(told.task())).count() == 1;
        // Many workers need not be told apart, if the census found as many and all ran one script.
        boolean alike = table.size() > 1
                && namesakes.stream()
                                .map(one -> one.process().name())
                                .distinct()
                                .count()
                        == 1
                && namesakes.stream()
                        .anyMatch(one -> one.namesakes().count()
                                >= Math.max(2, told.namesakes().count()));
        return seen.stream()
                .filter(one -> isSame(one, told))
                .findFirst()
                .or(() -> alone ? Optional.of(namesakes.get(0)) : Optional.empty())
                .map(Sighting::process)
                .map(same -> new Sighting(
                        new ProcessUse(same.pid(), same.name(), told.process().memory(), same.cpu()),
                        told.task(),
                        told.at(),
                        told.namesakes()))
                .orElseGet(() -> alike ? told.named(namesakes.get(0).process().name()) : told);
    }

    /** Unless the census has the victim's id, any process of the victim's program may be the victim. */
    private static boolean isAnother(Sighting seen, Sighting victim, List<Sighting> present) {
        return !seen.task().equals(victim.task())
                || (!isSame(seen, victim) && present.stream().anyMatch(one -> isSame(one, victim)));
    }

    static List<ProcessUse> ofCpuTime(Sightings sightings, Span used) {
        List<Sighting> all = sightings.seen().stream()
                .filter(seen -> cpuOf(seen).nanos() > 0)
                .sorted(Comparator.comparing(Sighting::process, ProcessUse.BY_CPU))
                .toList();
        // The kill may come before the last census. A process that had used over half of the time at an earlier census
        // is still the largest user.
        return all.stream()
                .filter(seen -> !sightings.cpuCensusAt().exceeds(seen.at())
                        || (seen.equals(all.get(0)) && cpuOf(seen).times(2).exceeds(used)))
                .map(Sighting::process)
                .limit(ProcessUse.MOST)
                .toList();
    }

    private static boolean isSame(Sighting one, Sighting other) {
        return Objects.equals(one.process().pid(), other.process().pid())
                && one.task().equals(other.task());
    }

    private static Span cpuOf(Sighting seen) {
        return Objects.requireNonNullElse(seen.process().cpu(), Span.ZERO);
    }

    static Size memoryOf(ProcessUse process) {
        return Objects.requireNonNullElse(process.memory(), Size.ZERO);
    }
}

package org.cgwarden.observe;

import com.google.common.collect.Comparators;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.cgwarden.model.Size;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Sighting;

/** Shares out the memory of a job that has run out among its programs. Processes of one name stand as one. */
final class Holders {
    private Holders() {}

    /** {@code sum} counts a shared page for each process that has it. */
    private record Group(ProcessUse largest, Sighting.Namesakes sum) {
        Group plus(Group other) {
            return new Group(largest, sum.plus(other.sum));
        }
    }

    /**
     * Largest first. A group gets no more than the limit leaves, so that the pages which its members share count once.
     */
    static List<ProcessUse> of(List<Sighting> seen, Size limit) {
        Collection<Group> groups = byName(seen);
        Size room =
                groups.stream().map(group -> Culprits.memoryOf(group.largest)).reduce(limit, Size::minus);
        List<ProcessUse> holders = new ArrayList<>();
        for (Group group : groups) {
            ProcessUse lead = group.largest;
            Size others = Comparators.min(room, group.sum.memory().minus(Culprits.memoryOf(lead)));
            room = room.minus(others);
            // A process also counts libraries for which the job is not charged.
            Size held = Comparators.min(limit, Culprits.memoryOf(lead).plus(others));
            holders.add(new ProcessUse(
                    lead.pid(), lead.name(), held, group.sum.count() == 1 ? lead.cpu() : null, group.sum.count()));
        }
        return holders.stream()
                .sorted(ProcessUse.BY_MEMORY)
                .limit(ProcessUse.MOST)
                .toList();
    }

    private static Collection<Group> byName(List<Sighting> seen) {
        Map<String, Group> groups = new LinkedHashMap<>();
        for (Sighting one : seen.stream()
                .sorted(Comparator.comparing(Sighting::process, ProcessUse.BY_MEMORY))
                .toList()) {
            Sighting.Namesakes alone = new Sighting.Namesakes(1, Culprits.memoryOf(one.process()));
            groups.merge(one.process().name(), new Group(one.process(), alone), Group::plus);
        }
        // Only the largest processes are listed. If those of one program all ran one script, the rest are taken to.
        for (Sighting one : seen) {
            String name = one.process().name();
            if (seen.stream()
                    .allMatch(other -> !other.task().equals(one.task())
                            || other.process().name().equals(name))) {
                groups.computeIfPresent(
                        name,
                        (same, group) -> one.namesakes().count() > group.sum.count()
                                ? new Group(group.largest, one.namesakes())
                                : group);
            }
        }
        return groups.values();
    }
}

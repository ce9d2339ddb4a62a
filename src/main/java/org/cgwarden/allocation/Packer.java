package org.cgwarden.allocation;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.cgwarden.allocation.Topology.Cpu;

/** Picks seats that lie close together, and leaves large gaps whole for the jobs to come. */
final class Packer {
    /** The node, a socket, a NUMA node, a cache, a core or a seat. Its descendants are the groups up to {@code end}. */
    private static final class Group {
        final int index;
        final int depth;
        final int parent;
        int end;
        int seat = -1;
        int seatCount;

        Group(int index, int depth, int parent) {
            this.index = index;
            this.depth = depth;
            this.parent = parent;
        }
    }

    private static final int CORE_DEPTH = 4;

    private final Group[] groups;
    private final int[] groupOfSeat;
    private final int seatsPerCore;

    Packer(SlotMap seats) {
        List<Integer> all = IntStream.range(0, seats.count()).boxed().toList();
        List<ToIntFunction<Cpu>> levels = new ArrayList<>(List.of(Cpu::socket, Cpu::node, Cpu::cache));
        // A NUMA node may span sockets, and a cache may span NUMA nodes: the coarser level goes first.
        levels.sort(Comparator.comparingInt(level -> split(seats, all, level).size()));
        levels.add(Cpu::core);
        levels.add(Cpu::id);
        List<Group> tree = new ArrayList<>();
        grow(tree, seats, all, levels, -1);
        groups = tree.toArray(Group[]::new);
        groupOfSeat = new int[seats.count()];
        int widestCore = 1;
        for (Group group : groups) {
            if (group.seat >= 0) {
                groupOfSeat[group.seat] = group.index;
                widestCore = Math.max(widestCore, groups[group.parent].seatCount);
            }
        }
        seatsPerCore = widestCore;
    }

    /**
     * Picks {@code count} of the candidates, near the seats that the job already holds. There must be enough
     * candidates.
     */
    BitSet pick(BitSet candidates, int count, BitSet held) {
        Search search = new Search(candidates);
        int within = held.isEmpty() ? 0 : groupOfSeat[held.nextSetBit(0)];
        while (search.open[within] < count) {
            within = groups[within].parent;
        }
        search.take(groups[within], count);
        return search.taken;
    }

    private static void grow(
            List<Group> tree, SlotMap seats, List<Integer> members, List<ToIntFunction<Cpu>> levels, int parent) {
        Group group = new Group(tree.size(), parent < 0 ? 0 : tree.get(parent).depth + 1, parent);
        tree.add(group);
        group.seatCount = members.size();
        if (group.depth == levels.size()) {
            group.seat = members.get(0);
        } else {
            for (List<Integer> part : split(seats, members, levels.get(group.depth))) {
                grow(tree, seats, part, levels, group.index);
            }
        }
        group.end = tree.size();
    }

    private static Collection<List<Integer>> split(SlotMap seats, List<Integer> members, ToIntFunction<Cpu> level) {
        return members.stream()
                .collect(Collectors.groupingBy(
                        seat -> level.applyAsInt(seats.position(seat)), LinkedHashMap::new, Collectors.toList()))
                .values();
    }

    private final class Search {
        /** For each group, its candidates that are not yet taken. */
        final int[] open = new int[groups.length];

        /** For each group, its candidates in cores whose seats were all candidates when the search began. */
        final int[] openInWholeCores = new int[groups.length];

        final BitSet taken = new BitSet();

        Search(BitSet candidates) {
            for (int seat = candidates.nextSetBit(0); seat >= 0; seat = candidates.nextSetBit(seat + 1)) {
                open[groupOfSeat[seat]] = 1;
            }
            for (int index = groups.length - 1; index > 0; index--) {
                Group group = groups[index];
                if (group.depth == CORE_DEPTH && open[index] == group.seatCount) {
                    openInWholeCores[index] = open[index];
                }
                open[group.parent] += open[index];
                openInWholeCores[group.parent] += openInWholeCores[index];
            }
        }

        void take(Group within, int count) {
            Group home = tightest(within, count);
            if (open[home.index] == count) {
                takeAll(home);
                return;
            }
            // No single part of the group is large enough. Taking the largest parts first spreads the job over the
            // fewest.
            int missing = count;
            for (Group part = largestPart(home); open[part.index] < missing; part = largestPart(home)) {
                missing -= open[part.index];
                takeAll(part);
            }
            take(home, missing);
        }

        private Group tightest(Group within, int count) {
            Group best = within;
            int index = within.index + 1;
            while (index < within.end) {
                Group group = groups[index];
                boolean fits = open[index] >= count;
                if (fits && isBetter(group, best, count)) {
                    best = group;
                }
                index = fits ? index + 1 : group.end;
            }
            return best;
        }

        private boolean isBetter(Group group, Group best, int count) {
            if (group.depth != best.depth) {
                return group.depth > best.depth;
            }
            int inWholeCores = count - count % seatsPerCore;
            int order = Math.min(inWholeCores, openInWholeCores[best.index])
                    - Math.min(inWholeCores, openInWholeCores[group.index]);
            int mine = group.index;
            int theirs = best.index;
            while (order == 0 && mine != theirs) {
                order = open[mine] - open[theirs];
                mine = groups[mine].parent;
                theirs = groups[theirs].parent;
            }
            return order < 0;
        }

        private Group largestPart(Group whole) {
            int best = whole.index + 1;
            for (int index = best; index < whole.end; index = groups[index].end) {
                if (open[index] > open[best]
                        || (open[index] == open[best] && openInWholeCores[index] > openInWholeCores[best])) {
                    best = index;
                }
            }
            return groups[best];
        }

        private void takeAll(Group group) {
            for (int index = group.parent; index >= 0; index = groups[index].parent) {
                open[index] -= open[group.index];
            }
            for (int index = group.index; index < group.end; index++) {
                if (groups[index].seat >= 0 && open[index] > 0) {
                    taken.set(groups[index].seat);
                }
                open[index] = 0;
            }
        }
    }
}

package org.cgwarden.allocation;

import java.util.BitSet;
import org.cgwarden.model.CpuSet;

/** How many jobs sit on each seat, while one decision is being made. */
final class Occupancy {
    private final SlotMap seats;
    private final Packer packer;
    private final int[] load;

    /** The last holding that was counted on each seat, so that a core's threads count once. */
    private final int[] countedFor;

    private int counted;

    Occupancy(SlotMap seats, Packer packer) {
        this.seats = seats;
        this.packer = packer;
        load = new int[seats.count()];
        countedFor = new int[seats.count()];
    }

    /** Counts jobs that hold the same CPUs. Returns the number of their seats, or -1 if a CPU is offline. */
    int add(CpuSet cpus, int jobs) {
        counted++;
        int held = 0;
        boolean online = true;
        for (int cpu = cpus.next(0); cpu >= 0; cpu = cpus.next(cpu + 1)) {
            int seat = seats.seatOf(cpu);
            if (seat == SlotMap.OFFLINE) {
                online = false;
            } else if (countedFor[seat] != counted) {
                countedFor[seat] = counted;
                load[seat] += jobs;
                held++;
            }
        }
        return online ? held : -1;
    }

    int loadOf(int seat) {
        return load[seat];
    }

    int freeCount() {
        int free = 0;
        for (int seat = 0; seat < load.length; seat++) {
            free += load[seat] == 0 && seats.isUsable(seat) ? 1 : 0;
        }
        return free;
    }

    boolean isShared(CpuSet cpus) {
        for (int cpu = cpus.next(0); cpu >= 0; cpu = cpus.next(cpu + 1)) {
            if (seats.seatOf(cpu) != SlotMap.OFFLINE && load[seats.seatOf(cpu)] > 1) {
                return true;
            }
        }
        return false;
    }

    void leave(int seat) {
        load[seat]--;
    }

    /** Takes up to {@code count} of the least loaded seats that the job does not hold yet, and returns them. */
    BitSet take(int count, BitSet held, BitSet preferred) {
        BitSet all = (BitSet) held.clone();
        for (int missing = count; missing > 0; ) {
            BitSet candidates = leastLoaded(all);
            if (candidates.isEmpty()) {
                break;
            }
            if (candidates.intersects(preferred)) {
                candidates.and(preferred);
            }
            BitSet picked = candidates.cardinality() <= missing ? candidates : packer.pick(candidates, missing, all);
            all.or(picked);
            missing -= picked.cardinality();
        }
        all.andNot(held);
        for (int seat = all.nextSetBit(0); seat >= 0; seat = all.nextSetBit(seat + 1)) {
            load[seat]++;
        }
        return all;
    }

    private BitSet leastLoaded(BitSet except) {
        BitSet found = new BitSet(load.length);
        int least = Integer.MAX_VALUE;
        for (int seat = 0; seat < load.length; seat++) {
            if (load[seat] <= least && seats.isUsable(seat) && !except.get(seat)) {
                if (load[seat] < least) {
                    least = load[seat];
                    found.clear();
                }
                found.set(seat);
            }
        }
        return found;
    }
}

package org.cgwarden.allocation;

import com.google.common.collect.Multiset;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobKey;

/** Decides which CPUs each job gets. It keeps no state: every call is told what the jobs hold. */
public final class Allocator {
    private final CpuSet online;
    private final CpuSet usable;
    private final SlotKind kind;
    private final WhenFull whenFull;
    private final SlotMap seats;
    private final Packer packer;
    private final int usableSeats;

    public Allocator(Topology ofTheNode, CpuSet reserved, SlotKind kind, WhenFull whenFull) {
        this.kind = kind;
        this.whenFull = whenFull;
        online = ofTheNode.cpus();
        usable = online.minus(reserved);
        seats = new SlotMap(ofTheNode, reserved, kind);
        packer = new Packer(seats);
        usableSeats = seats.usableCount();
    }

    /** The CPUs that jobs may be given. */
    public CpuSet usable() {
        return usable;
    }

    /** How many slots that many CPUs make, but no more than the node has for jobs. */
    public int slotsFor(int cpus) {
        return (int) Math.min(usableSeats, (long) cpus * seats.count() / online.size());
    }

    /** Refuses a job that could not run even on an empty node. */
    private void checkSlots(int slots) {
        if (slots < 1 || slots > seats.count()) {
            throw Refusal.ofRequest("cannot give " + Text.count(slots, "slot") + " on a node with "
                    + Text.count(seats.count(), seatNoun()) + ": ask for "
                    + (seats.count() > 1 ? "1 to " + seats.count() : "1"));
        }
        if (usable.isEmpty()) {
            throw Refusal.ofNode("cores.reserved covers every CPU of this node (" + online + "): reserve fewer");
        }
    }

    /**
     * Chooses CPUs for a new job: free ones as close together as possible, and then the least loaded. Among equally
     * loaded CPUs, the {@code preferred} come first.
     */
    public CpuSet place(int slots, Multiset<CpuSet> others, CpuSet preferred) {
        checkSlots(slots);
        Occupancy occupancy = occupancyOf(others);
        int width = Math.min(slots, usableSeats);
        if (whenFull == WhenFull.REFUSE && occupancy.freeCount() < width) {
            throw Refusal.ofRequest("the node is full: the job needs " + Text.count(width, seatNoun()) + ", with "
                    + occupancy.freeCount() + " free: wait for a job to end, or set cores.when-full = share");
        }
        return seats.cpusOf(occupancy.take(width, new BitSet(), seats.seatsOf(preferred)));
    }

    /** Returns the CPUs that a caller chose, or refuses them. */
    public CpuSet accept(CpuSet chosen, Multiset<CpuSet> others) {
        if (chosen.isEmpty()) {
            throw Refusal.ofRequest("the list of CPUs is empty: choose from " + usable);
        }
        refuseAny(chosen.minus(online), "not available on this node: choose from " + usable);
        refuseAny(chosen.minus(usable), "kept for the system by cores.reserved: choose from " + usable);
        if (whenFull == WhenFull.REFUSE) {
            CpuSet held = others.elementSet().stream().filter(chosen::overlaps).reduce(CpuSet.EMPTY, CpuSet::union);
            refuseAny(chosen.intersect(held), "held by another job: choose others, or set cores.when-full = share");
        }
        return chosen;
    }

    public boolean hasRoomFor(int slots, Multiset<CpuSet> held) {
        return occupancyOf(held).freeCount() >= Math.min(slots, usableSeats);
    }

    public boolean hasRoom(Multiset<CpuSet> held) {
        return occupancyOf(held).freeCount() > 0;
    }

    private Occupancy occupancyOf(Multiset<CpuSet> held) {
        Occupancy occupancy = new Occupancy(seats, packer);
        held.forEachEntry(occupancy::add);
        return occupancy;
    }

    /** The new CPUs of each job that must move, because of CPUs that came free, went offline or came back. */
    public Map<JobKey, CpuSet> rebalance(Collection<Holding> oldestFirst) {
        Occupancy occupancy = new Occupancy(seats, packer);
        List<Holding> damaged = new ArrayList<>();
        for (Holding job : oldestFirst) {
            int held = occupancy.add(job.cpus(), 1);
            boolean placed = held > 0 && !job.chosenByCaller();
            if (held < 0 || (placed && (held < widthOf(job) || lacksSiblings(job.cpus())))) {
                damaged.add(job);
            }
        }
        Map<JobKey, CpuSet> moves = new LinkedHashMap<>();
        for (Holding job : damaged) {
            CpuSet mended = mend(job, occupancy);
            if (!mended.equals(job.cpus())) {
                moves.put(job.job(), mended);
            }
        }
        int free = occupancy.freeCount();
        Holding[] jobs = free == 0 ? new Holding[0] : oldestFirst.toArray(new Holding[0]);
        for (int index = jobs.length - 1; index >= 0 && free > 0; index--) {
            Holding job = jobs[index];
            CpuSet cpus = damaged.isEmpty() ? job.cpus() : moves.getOrDefault(job.job(), job.cpus());
            if (!job.chosenByCaller() && occupancy.isShared(cpus)) {
                moves.put(job.job(), unshare(cpus, free, occupancy));
                free = occupancy.freeCount();
            }
        }
        return moves;
    }

    private int widthOf(Holding job) {
        return Math.min(job.slots(), usableSeats);
    }

    private boolean lacksSiblings(CpuSet cpus) {
        if (kind == SlotKind.THREAD) {
            return false;
        }
        for (int cpu = cpus.next(0); cpu >= 0; cpu = cpus.next(cpu + 1)) {
            CpuSet core = seats.cpusOf(seats.seatOf(cpu));
            for (int sibling = core.next(0); sibling >= 0; sibling = core.next(sibling + 1)) {
                if (!cpus.contains(sibling)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Takes offline CPUs from the job, and gives it others in their place. */
    private CpuSet mend(Holding job, Occupancy occupancy) {
        CpuSet kept = job.cpus().intersect(online);
        BitSet held = seats.seatsOf(kept);
        // A caller chose CPUs, not seats, and perhaps fewer of them than the job has slots.
        int chosenMissing = Math.min(job.slots(), job.cpus().size()) - kept.size();
        int missing = job.chosenByCaller() ? chosenMissing : widthOf(job) - held.cardinality();
        if (whenFull == WhenFull.REFUSE) {
            // A job with no CPU left has to share one, even though the admin has ruled out sharing.
            missing = Math.min(missing, Math.max(occupancy.freeCount(), kept.isEmpty() ? 1 : 0));
        }
        CpuSet added = seats.cpusOf(occupancy.take(missing, held, new BitSet()));
        CpuSet mended = job.chosenByCaller()
                ? kept.union(CpuSet.of(added.stream().limit(Math.max(0, chosenMissing))))
                : kept.union(seats.cpusOf(held)).union(added);
        return mended.isEmpty() ? CpuSet.of(online.stream().limit(1)) : mended;
    }

    /** Trades the job's most crowded seats for free ones. */
    private CpuSet unshare(CpuSet cpus, int free, Occupancy occupancy) {
        BitSet held = seats.seatsOf(cpus);
        List<Integer> leaving = held.stream()
                .filter(seat -> occupancy.loadOf(seat) > 1)
                .boxed()
                .sorted(Comparator.comparingInt(occupancy::loadOf).reversed())
                .limit(free)
                .toList();
        for (int seat : leaving) {
            held.clear(seat);
            occupancy.leave(seat);
        }
        CpuSet kept = CpuSet.of(cpus.stream().filter(cpu -> held.get(seats.seatOf(cpu))));
        return kept.union(seats.cpusOf(occupancy.take(leaving.size(), held, new BitSet())));
    }

    private String seatNoun() {
        return kind == SlotKind.CORE ? "core" : "CPU";
    }

    private static void refuseAny(CpuSet cpus, String why) {
        if (!cpus.isEmpty()) {
            throw Refusal.ofRequest((cpus.size() == 1 ? "CPU " + cpus + " is " : "CPUs " + cpus + " are ") + why);
        }
    }
}

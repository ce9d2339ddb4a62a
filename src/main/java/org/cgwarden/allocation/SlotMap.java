package org.cgwarden.allocation;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.cgwarden.allocation.Topology.Cpu;
import org.cgwarden.model.CpuSet;

/** A node's CPUs as seats, each of which takes one slot: a thread, or a whole core. Seats are numbered from 0. */
final class SlotMap {
    static final int OFFLINE = -1;

    private final List<Cpu> firstCpus = new ArrayList<>();
    private final List<CpuSet> usableCpus = new ArrayList<>();
    private final BitSet usable = new BitSet();
    private final int[] seatOfCpu;

    SlotMap(Topology topology, CpuSet reserved, SlotKind kind) {
        Function<Cpu, Integer> identity = kind == SlotKind.CORE ? Cpu::core : Cpu::id;
        Map<Integer, List<Cpu>> members = topology.layout().stream()
                .collect(Collectors.groupingBy(identity, LinkedHashMap::new, Collectors.toList()));
        seatOfCpu = new int[topology.cpus().stream().max().orElse(-1) + 1];
        Arrays.fill(seatOfCpu, OFFLINE);
        for (List<Cpu> cpus : members.values()) {
            int seat = firstCpus.size();
            cpus.forEach(cpu -> seatOfCpu[cpu.id()] = seat);
            CpuSet unreserved = CpuSet.of(cpus.stream().mapToInt(Cpu::id)).minus(reserved);
            firstCpus.add(cpus.get(0));
            usableCpus.add(unreserved);
            usable.set(seat, !unreserved.isEmpty());
        }
    }

    int count() {
        return firstCpus.size();
    }

    int usableCount() {
        return usable.cardinality();
    }

    boolean isUsable(int seat) {
        return usable.get(seat);
    }

    Cpu position(int seat) {
        return firstCpus.get(seat);
    }

    int seatOf(int cpu) {
        return cpu < seatOfCpu.length ? seatOfCpu[cpu] : OFFLINE;
    }

    BitSet seatsOf(CpuSet cpus) {
        BitSet seats = new BitSet();
        for (int cpu = cpus.next(0); cpu >= 0; cpu = cpus.next(cpu + 1)) {
            if (seatOf(cpu) != OFFLINE) {
                seats.set(seatOf(cpu));
            }
        }
        return seats;
    }

    CpuSet cpusOf(int seat) {
        return usableCpus.get(seat);
    }

    CpuSet cpusOf(BitSet seats) {
        return CpuSet.of(seats.stream().flatMap(seat -> cpusOf(seat).stream()));
    }
}

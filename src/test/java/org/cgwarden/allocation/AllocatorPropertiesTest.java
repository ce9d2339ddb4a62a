package org.cgwarden.allocation;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.cgwarden.allocation.Topology.Cpu;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.job.JobKey;

class AllocatorPropertiesTest {
    @Provide
    Arbitrary<Machine> machines() {
        return Combinators.combine(
                        Arbitraries.of(1, 2),
                        Arbitraries.of(1, 2, 4),
                        Arbitraries.of(1, 2, 4),
                        Arbitraries.of(4, 8, 12, 64),
                        Arbitraries.of(1, 2, 4),
                        Arbitraries.of(true, false))
                .as(Machine::new);
    }

    @Property(seed = "1", tries = 150)
    void onAnEmptyNodeAJobSpansAsLittleAsPossible(@ForAll("machines") Machine machine, @ForAll long seed) {
        Topology topology = machine.topology();
        int slots = 1 + new Random(seed).nextInt(machine.cpuCount());

        CpuSet cpus = allocator(topology, SlotKind.THREAD).place(slots, ImmutableMultiset.of(), CpuSet.EMPTY);

        assertThat(cpus.size()).isEqualTo(slots);
        for (ToIntFunction<Cpu> level : List.<ToIntFunction<Cpu>>of(Cpu::core, Cpu::cache, Cpu::node, Cpu::socket)) {
            int groupSize =
                    machine.cpuCount() / sizes(topology, topology.cpus(), level).size();
            assertThat(sizes(topology, cpus, level)).hasSize((slots + groupSize - 1) / groupSize);
        }
    }

    @Property(seed = "2", tries = 300)
    void aJobThatFitsOneCoreCacheOrNodeGetsOne(@ForAll("machines") Machine machine, @ForAll long seed) {
        Random random = new Random(seed);
        Topology topology = machine.topology();
        CpuSet busy = someOf(topology.cpus(), random);
        CpuSet free = topology.cpus().minus(busy);
        int slots = 1 + random.nextInt(1 + random.nextInt(free.size()));

        CpuSet cpus = allocator(topology, SlotKind.THREAD).place(slots, ImmutableMultiset.of(busy), CpuSet.EMPTY);

        assertThat(cpus.intersect(free).size()).isEqualTo(slots).isEqualTo(cpus.size());
        for (ToIntFunction<Cpu> level : List.<ToIntFunction<Cpu>>of(Cpu::core, Cpu::cache, Cpu::node, Cpu::socket)) {
            boolean fits = Collections.max(sizes(topology, free, level)) >= slots;
            assertThat(sizes(topology, cpus, level).size() == 1).isEqualTo(fits);
        }
    }

    @Property(seed = "3", tries = 80)
    void whileJobsAndCpusComeAndGoNoneIsSharedBesideAFreeOne(
            @ForAll("machines") Machine machine, @ForAll SlotKind kind, @ForAll long seed) {
        Random random = new Random(seed);
        ToIntFunction<Cpu> seat = kind == SlotKind.CORE ? Cpu::core : Cpu::id;
        CpuSet reserved = CpuSet.of(0);
        Topology topology = machine.topology();
        Allocator allocator = new Allocator(topology, reserved, kind, WhenFull.SHARE);
        List<Holding> jobs = new ArrayList<>();
        for (int step = 0; step < 40; step++) {
            int event = random.nextInt(10);
            if (event == 0) {
                CpuSet all = machine.topology().cpus();
                topology = machine.topology().restrictedTo(all.minus(someOf(all, random)));
                allocator = new Allocator(topology, reserved, kind, WhenFull.SHARE);
            } else if (event < 5 && !jobs.isEmpty()) {
                jobs.remove(random.nextInt(jobs.size()));
            } else {
                int slots = 1
                        + random.nextInt(
                                1 + sizes(topology, topology.cpus(), seat).size() / 3);
                jobs.add(new Holding(
                        JobKey.random(),
                        slots,
                        allocator.place(slots, HashMultiset.create(Lists.transform(jobs, Holding::cpus)), CpuSet.EMPTY),
                        false));
            }
            Map<JobKey, CpuSet> moves = allocator.rebalance(jobs);
            jobs.replaceAll(
                    job -> new Holding(job.job(), job.slots(), moves.getOrDefault(job.job(), job.cpus()), false));

            assertSettled(jobs, allocator, topology, seat);
        }
    }

    private static void assertSettled(
            List<Holding> jobs, Allocator allocator, Topology topology, ToIntFunction<Cpu> seat) {
        int seats = sizes(topology, allocator.usable(), seat).size();
        CpuSet held = CpuSet.EMPTY;
        boolean shared = false;
        for (Holding job : jobs) {
            assertThat(job.cpus().minus(allocator.usable())).isEqualTo(CpuSet.EMPTY);
            assertThat(sizes(topology, job.cpus(), seat)).hasSize(Math.min(job.slots(), seats));
            shared |= held.overlaps(job.cpus());
            held = held.union(job.cpus());
        }
        if (shared) {
            assertThat(held).isEqualTo(allocator.usable());
        }
        assertThat(allocator.rebalance(jobs)).isEmpty();
    }

    private static Allocator allocator(Topology topology, SlotKind kind) {
        return new Allocator(topology, CpuSet.EMPTY, kind, WhenFull.SHARE);
    }

    /** Never CPU 1, so that something is left. */
    private static CpuSet someOf(CpuSet cpus, Random random) {
        double share = random.nextDouble();
        return CpuSet.of(cpus.stream().filter(cpu -> cpu != 1 && random.nextDouble() < share));
    }

    /** How many of the CPUs lie in each group that they touch. */
    private static Collection<Long> sizes(Topology topology, CpuSet cpus, ToIntFunction<Cpu> level) {
        return topology.layout().stream()
                .filter(cpu -> cpus.contains(cpu.id()))
                .collect(Collectors.groupingBy(level::applyAsInt, Collectors.counting()))
                .values();
    }
}

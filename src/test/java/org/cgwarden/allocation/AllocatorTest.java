package org.cgwarden.allocation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import java.util.List;
import java.util.Map;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobKey;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AllocatorTest {
    /** Cores 0+4 and 1+5 on one socket, 2+6 and 3+7 on the other. */
    private static final Topology EIGHT = Machine.of(2, 2, 2).topology();

    private static final Topology FOUR = Machine.of(1, 4, 1).topology();

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "THREAD | 1 | ''    | 0",
                "THREAD | 2 | ''    | 0,4",
                "THREAD | 3 | ''    | 0-1,4",
                "THREAD | 5 | ''    | 0-2,4-5",
                "THREAD | 1 | 3     | 7",
                "THREAD | 2 | 0-1   | 2,6",
                "THREAD | 4 | 0     | 2-3,6-7",
                "THREAD | 2 | 2,6   | 3,7",
                "CORE   | 1 | ''    | 0,4",
                "CORE   | 2 | 0     | 2-3,6-7"
            })
    void packsAJobTightly(SlotKind kind, int slots, String held, String expected) {
        Allocator allocator = new Allocator(EIGHT, CpuSet.EMPTY, kind, WhenFull.SHARE);

        assertThat(allocator.place(slots, held(held), CpuSet.EMPTY)).hasToString(expected);
    }

    @Test
    void prefersWholeCoresToATighterGapOfHalfCores() {
        Allocator allocator = sharing(new Machine(1, 1, 2, 8, 2, true).topology());

        assertThat(allocator.place(4, held("0,2,4,6"), CpuSet.EMPTY)).hasToString("8-11");
    }

    @Test
    void sharesTheLeastLoadedCpusWhenFull() {
        assertThat(sharing(FOUR).place(3, held("0-2", "0"), CpuSet.EMPTY)).hasToString("1-3");
    }

    @Test
    void refusesWhenFullIfToldTo() {
        assertThatThrownBy(() -> refusing(FOUR).place(2, held("0-2"), CpuSet.EMPTY))
                .hasMessageStartingWith("the node is full: the job needs 2 CPUs, with 1 free");
    }

    @Test
    void aJobAsWideAsTheNodeGetsTheUnreservedCpus() {
        Allocator allocator = new Allocator(FOUR, CpuSet.of(0), SlotKind.THREAD, WhenFull.REFUSE);

        assertThat(allocator.place(4, held(), CpuSet.EMPTY)).hasToString("1-3").isEqualTo(allocator.usable());
        assertThatThrownBy(() -> allocator.place(5, ImmutableMultiset.of(), CpuSet.EMPTY))
                .hasMessage("cannot give 5 slots on a node with 4 CPUs: ask for 1 to 4");
    }

    @Test
    void reservingEveryCpuIsTheNodesFault() {
        Allocator allocator = new Allocator(FOUR, FOUR.cpus(), SlotKind.THREAD, WhenFull.SHARE);

        assertThatThrownBy(() -> allocator.place(1, held(), CpuSet.EMPTY))
                .isInstanceOfSatisfying(
                        Refusal.class, e -> assertThat(e.fault()).isEqualTo(Refusal.Fault.NODE));
    }

    @Test
    void checksCpusThatTheCallerChose() {
        Allocator allocator = new Allocator(FOUR, CpuSet.of(0), SlotKind.THREAD, WhenFull.REFUSE);
        Multiset<CpuSet> others = held("1");

        assertThat(allocator.accept(CpuSet.of(2, 3), others)).hasToString("2-3");
        assertThat(sharing(FOUR).accept(CpuSet.of(1), others)).hasToString("1");
        assertThatThrownBy(() -> allocator.accept(CpuSet.of(3, 4, 5), others))
                .hasMessageStartingWith("CPUs 4-5 are not available");
        assertThatThrownBy(() -> allocator.accept(CpuSet.of(0), others)).hasMessageContaining("cores.reserved");
        assertThatThrownBy(() -> allocator.accept(CpuSet.of(1, 2), others)).hasMessageStartingWith("CPU 1 is held");
    }

    @Test
    void theYoungerJobMovesOffSharedCpusEvenInPart() {
        Holding younger = job("0-1");

        assertThat(sharing(FOUR).rebalance(List.of(job("0-2"), younger)))
                .isEqualTo(Map.of(younger.job(), CpuSet.of(1, 3)));
    }

    @Test
    void theOlderJobMovesIfTheYoungerChoseItsCpus() {
        Holding older = job("0");

        assertThat(sharing(FOUR).rebalance(List.of(older, chosen(1, "0"))))
                .isEqualTo(Map.of(older.job(), CpuSet.of(1)));
    }

    @Test
    void anOfflineCpuIsReplacedByANearOne() {
        Holding job = job("2,6");

        assertThat(sharing(EIGHT.restrictedTo(CpuSet.parse("0-5,7"))).rebalance(List.of(job)))
                .isEqualTo(Map.of(job.job(), CpuSet.of(2, 3)));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"2 | 0-1 | 0,2", "1 | 0-1 | 0", "3 | 1 | 0"})
    void chosenCpusAreReplacedButNeverWidened(int slots, String before, String after) {
        Holding job = chosen(slots, before);

        assertThat(sharing(FOUR.restrictedTo(CpuSet.of(0, 2, 3))).rebalance(List.of(job)))
                .isEqualTo(Map.of(job.job(), CpuSet.parse(after)));
    }

    @Test
    void aNarrowedJobWidensWhenTheCpuReturns() {
        Holding job = job("0-1");
        Holding neighbour = job("2-3");
        Holding narrowed = new Holding(job.job(), 2, CpuSet.of(0), false);

        assertThat(refusing(FOUR.restrictedTo(CpuSet.of(0, 2, 3))).rebalance(List.of(job, neighbour)))
                .isEqualTo(Map.of(job.job(), narrowed.cpus()));
        assertThat(refusing(FOUR).rebalance(List.of(narrowed, neighbour))).isEqualTo(Map.of(job.job(), job.cpus()));
    }

    @Test
    void aCoreGetsItsThreadBack() {
        Holding job = job("0");

        assertThat(new Allocator(EIGHT, CpuSet.EMPTY, SlotKind.CORE, WhenFull.SHARE).rebalance(List.of(job)))
                .isEqualTo(Map.of(job.job(), CpuSet.of(0, 4)));
    }

    @Test
    void aJobIsNeverLeftWithoutACpu() {
        Holding job = job("1");
        Topology onlyFirst = FOUR.restrictedTo(CpuSet.of(0));
        Map<JobKey, CpuSet> toFirst = Map.of(job.job(), CpuSet.of(0));

        assertThat(refusing(onlyFirst).rebalance(List.of(job("0"), job))).isEqualTo(toFirst);
        assertThat(new Allocator(onlyFirst, CpuSet.of(0), SlotKind.THREAD, WhenFull.SHARE).rebalance(List.of(job)))
                .isEqualTo(toFirst);
    }

    @Test
    void aRunningJobKeepsCpusThatAreReservedLater() {
        assertThat(new Allocator(FOUR, CpuSet.of(0), SlotKind.THREAD, WhenFull.SHARE).rebalance(List.of(job("0-1"))))
                .isEmpty();
    }

    @Test
    void anUnboundJobStaysUnbound() {
        assertThat(sharing(FOUR).rebalance(List.of(new Holding(JobKey.random(), 1, CpuSet.EMPTY, false))))
                .isEmpty();
    }

    private static Allocator sharing(Topology topology) {
        return new Allocator(topology, CpuSet.EMPTY, SlotKind.THREAD, WhenFull.SHARE);
    }

    private static Allocator refusing(Topology topology) {
        return new Allocator(topology, CpuSet.EMPTY, SlotKind.THREAD, WhenFull.REFUSE);
    }

    private static Holding job(String cpus) {
        return new Holding(JobKey.random(), CpuSet.parse(cpus).size(), CpuSet.parse(cpus), false);
    }

    private static Holding chosen(int slots, String cpus) {
        return new Holding(JobKey.random(), slots, CpuSet.parse(cpus), true);
    }

    private static Multiset<CpuSet> held(String... lists) {
        return HashMultiset.create(Lists.transform(List.of(lists), CpuSet::parse));
    }

    @Test
    void heldCpusFillHalfAsManyCoresAsThreadsAndNoMoreThanAreUsable() {
        Allocator cores = new Allocator(EIGHT, CpuSet.EMPTY, SlotKind.CORE, WhenFull.SHARE);

        assertThat(cores.slotsFor(4)).isEqualTo(2);
        assertThat(cores.slotsFor(Integer.MAX_VALUE)).isEqualTo(4);
        assertThat(sharing(EIGHT).slotsFor(4)).isEqualTo(4);
    }
}

package org.cgwarden.observe;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.model.Size;
import org.cgwarden.model.usage.MemorySample;
import org.cgwarden.model.usage.PageCounters;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** All sizes are in MiB, under a limit of 700. */
class MemoryBoundTest {
    private static MemorySample sample(long program, long cache, long faults) {
        return sample(program, 0, cache, new PageCounters(Size.mebibytes(faults), null, null, null));
    }

    private static MemorySample sample(long program, long shared, long cache, @Nullable PageCounters faults) {
        return new MemorySample(
                Size.mebibytes(program),
                Size.mebibytes(shared),
                Size.mebibytes(cache),
                Size.ZERO,
                Size.ZERO,
                Size.ZERO,
                Size.mebibytes(program + shared + cache),
                faults);
    }

    /** On cgroup v1, of a job that makes no more page faults. */
    private static MemorySample charged(long program, long cache, long charged) {
        return sample(program, 0, cache, new PageCounters(Size.ZERO, Size.ZERO, Size.mebibytes(charged), null));
    }

    /** On cgroup v2, of a job that makes no more page faults. */
    private static MemorySample dropped(long cache, long dropped) {
        return sample(2, 0, cache, new PageCounters(Size.ZERO, null, null, Size.mebibytes(dropped)));
    }

    private static long bound(MemorySample before, long earlierPeak, MemorySample now, long peak) {
        return MemoryBound.between(before, Size.mebibytes(earlierPeak), now, Size.mebibytes(peak), Size.mebibytes(700))
                        .bytes()
                >> 20;
    }

    @Test
    void readingIsNoNeed() {
        assertThat(bound(MemorySample.EMPTY, 0, sample(2, 698, 3), 700)).isEqualTo(3);
        assertThat(bound(sample(2, 698, 3), 700, sample(2, 698, 3), 700)).isEqualTo(2);
    }

    @Test
    void aSpikeThatCacheHasCoveredUpIsInside() {
        assertThat(bound(sample(2, 698, 3), 700, sample(2, 698, 253), 700)).isEqualTo(252);
    }

    @Test
    void soIsOneOfHugePagesThatOnlyTheNodeCounts() {
        MemorySample before = sample(2, 0, 698, new PageCounters(Size.ZERO, Size.mebibytes(9000), null, null));
        assertThat(bound(
                        before,
                        700,
                        sample(2, 0, 698, new PageCounters(Size.mebibytes(1), Size.mebibytes(9250), null, null)),
                        700))
                .isEqualTo(253);
        assertThat(bound(
                        before,
                        700,
                        sample(2, 0, 698, new PageCounters(Size.ZERO, Size.mebibytes(9250), null, null)),
                        700))
                .isEqualTo(2);
        assertThat(bound(MemorySample.EMPTY, 0, before, 700)).isEqualTo(2);
    }

    @Test
    void sharedMemoryAndAProgramsSpikeAddUp() {
        assertThat(bound(
                        sample(2, 698, 0),
                        700,
                        sample(2, 100, 598, new PageCounters(Size.mebibytes(250), null, null, null)),
                        700))
                .isEqualTo(352);
    }

    @Test
    void aFileInATmpfsThatCameAndWentIsInside() {
        assertThat(bound(sample(2, 0, 3), 2, sample(2, 0, 3), 252)).isEqualTo(252);
        assertThat(bound(sample(2, 698, 3), 700, sample(2, 448, 3), 700)).isEqualTo(252);
    }

    @Test
    void deletedFilesAreNoNeed() {
        assertThat(bound(sample(2, 300, 3), 302, sample(2, 0, 3), 700)).isEqualTo(2);
        assertThat(bound(sample(2, 300, 3), 302, sample(2, 150, 3), 302)).isEqualTo(2);
    }

    @Test
    void cacheThatTheNodeTookBackIsNoNeedWhereChargesAreCounted() {
        assertThat(bound(charged(60, 640, 70), 700, charged(60, 200, 71), 700)).isEqualTo(61);
        assertThat(bound(charged(60, 150, 70), 210, charged(60, 30, 72), 700)).isEqualTo(62);
        assertThat(bound(charged(60, 20, 70), 80, charged(60, 200, 72), 700)).isEqualTo(62);
    }

    @Test
    void chargesHideNeitherAFileInATmpfsNorASpikeInAJobWithoutCache() {
        assertThat(bound(charged(2, 698, 70), 700, charged(2, 448, 320), 700)).isEqualTo(252);
        assertThat(bound(charged(2, 698, 70), 700, charged(2, 448, 10), 700)).isEqualTo(252);
        assertThat(bound(charged(2, 0, 70), 2, charged(2, 0, 71), 252)).isEqualTo(252);
    }

    @Test
    void onlyCacheThatTheKernelDroppedForTheJobCanHaveMadeRoom() {
        assertThat(bound(dropped(698, 900), 700, dropped(448, 900), 700)).isEqualTo(2);
        assertThat(bound(dropped(698, 900), 700, dropped(448, 1000), 700)).isEqualTo(102);
        assertThat(bound(dropped(698, 900), 700, dropped(448, 1900), 700)).isEqualTo(252);
        assertThat(bound(dropped(698, 900), 700, dropped(448, 0), 700)).isEqualTo(252);
    }

    @Test
    void thePeakIsTheBoundWhereFaultsTellNothing() {
        assertThat(bound(sample(40, 60, 50), 100, sample(40, 60, 9000), 100)).isEqualTo(100);
        assertThat(bound(sample(2, 98, 50), 100, sample(2, 98, 10), 100)).isEqualTo(100);
        assertThat(bound(sample(2, 0, 98, null), 100, sample(2, 98, 10), 100)).isEqualTo(100);
    }
}

package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.cgwarden.model.Span;
import org.junit.jupiter.api.Test;

class CpuMeterTest {
    private static final Span BOOT = Span.seconds(1000);

    private CpuMeter meter = new CpuMeter(Span.ZERO, BOOT, 2);
    private int cpus = 2;

    @Test
    void elevenThousandSecondsAfterAMinuteOnTwoCpusAreRejectedAndNeverBecomeTheBaseline() {
        assertThat(offer(11_955, 68)).isFalse();
        assertThat(offer(11_955, 69)).isFalse();
        assertThat(meter.used()).isEqualTo(Span.ZERO);

        assertThat(offer(130, 70)).isTrue();
        assertThat(meter.used()).isEqualTo(Span.seconds(130));
    }

    @Test
    void growthIsJudgedFromTheLastGoodReadingAndNotFromTheStart() {
        assertThat(offer(1, 600_000)).isTrue();

        assertThat(offer(500, 600_010)).isFalse();
    }

    @Test
    void aCounterThatRunsBackwardsIsRejected() {
        assertThat(offer(10, 10)).isTrue();

        assertThat(offer(9, 20)).isFalse();
        assertThat(meter.used()).isEqualTo(Span.seconds(10));
    }

    @Test
    void aJobThatWasNarrowedKeepsItsOldWidthForOneReading() {
        meter = meter.widened(8);
        cpus = 1;

        assertThat(offer(800, 100)).isTrue();
        assertThat(offer(1600, 200)).isFalse();
    }

    @Test
    void onlyTwoGoodReadingsInARowConfirmAFigure() {
        offer(10, 10);
        assertThat(meter.confirmed()).isEqualTo(Span.ZERO);
        offer(9, 11);
        offer(12, 12);
        assertThat(meter.confirmed()).isEqualTo(Span.ZERO);
        offer(13, 13);
        assertThat(meter.confirmed()).isEqualTo(Span.seconds(12));
    }

    @Property(seed = "1", tries = 200)
    void whatTheJobsCpusCanProduceIsAcceptedOnANodeOfAnySize(
            @ForAll @IntRange(min = 1, max = 1024) int cpus, @ForAll @IntRange(min = 0, max = 3_000_000) int seconds) {
        CpuMeter wide = new CpuMeter(Span.ZERO, BOOT, cpus);
        Span now = BOOT.plus(Span.seconds(seconds));

        assertThat(wide.offer(Span.seconds(seconds + 2).times(cpus), now, now, cpus)
                        .doubted())
                .isTrue();
        assertThat(wide.offer(Span.seconds(seconds).times(cpus), now, now, cpus).doubted())
                .isFalse();
    }

    private boolean offer(long cpuSeconds, long afterSeconds) {
        Span now = BOOT.plus(Span.seconds(afterSeconds));
        meter = meter.offer(Span.seconds(cpuSeconds), now, now, cpus);
        return !meter.doubted();
    }
}

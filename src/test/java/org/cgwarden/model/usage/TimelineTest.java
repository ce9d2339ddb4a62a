package org.cgwarden.model.usage;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import java.util.List;
import java.util.stream.IntStream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.junit.jupiter.api.Test;

class TimelineTest {
    @Test
    void aLongLifeKeepsItsEndsItsFullestPointAndEvenGaps() {
        Timeline timeline = Timeline.EMPTY;
        for (int second = 1; second <= 5000; second++) {
            timeline = timeline.with(
                    new Timeline.Point(Span.seconds(second), new Size(second == 777 ? 99 : 1), Span.ZERO));
        }

        List<Long> seconds =
                Lists.transform(timeline.points(), point -> (long) point.at().toSeconds());
        assertThat(seconds).hasSize(64).isSorted().contains(1L, 777L, 5000L);
        assertThat(IntStream.range(1, 64).mapToLong(index -> seconds.get(index) - seconds.get(index - 1)))
                .allMatch(gap -> gap < 2.5 * 5000 / 64);
    }
}

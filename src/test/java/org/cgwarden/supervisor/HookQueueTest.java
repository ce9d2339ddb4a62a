package org.cgwarden.supervisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.nio.file.Path;
import java.time.Duration;
import org.cgwarden.metrics.HealthCounts;
import org.cgwarden.metrics.HookFailure;
import org.cgwarden.metrics.HookFailure.AdminProgram;
import org.cgwarden.metrics.HookFailure.Cause;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.Test;

class HookQueueTest {
    /** It reads nothing, and writes for ever. */
    private static final Path ENDLESS = Path.of("/usr/bin/yes");

    private final HealthCounts health = new HealthCounts();
    private final HookQueue queue = new HookQueue(AdminProgram.ON_KILL, 1, health);

    private long count(Cause cause) {
        return health.counts().hookFailures().of(new HookFailure(AdminProgram.ON_KILL, cause));
    }

    private void awaitFailures(long total) {
        await().atMost(Duration.ofSeconds(60))
                .untilAsserted(() -> assertThat(count(Cause.DROPPED) + count(Cause.TIMED_OUT))
                        .isEqualTo(total));
    }

    @Test
    void whatDoesNotFitIsDroppedAndCountedAndTheRestIsServed() {
        JobRecord largerThanAPipe =
                SampleJob.job("1").warned("x".repeat(100_000)).record();
        for (int each = 0; each < 20; each++) {
            queue.offer(largerThanAPipe, ENDLESS, Span.millis(300));
        }
        awaitFailures(20);
        long dropped = count(Cause.DROPPED);
        assertThat(dropped).isBetween(1L, 15L);

        queue.offer(largerThanAPipe, ENDLESS, Span.millis(300));
        awaitFailures(21);
        assertThat(count(Cause.DROPPED)).isEqualTo(dropped);
    }
}

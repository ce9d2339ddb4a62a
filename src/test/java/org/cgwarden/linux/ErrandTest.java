package org.cgwarden.linux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.cgwarden.model.Span;
import org.junit.jupiter.api.Test;

class ErrandTest {
    @Test
    void aReadingThatHangsIsUnknownAndIsNotRepeatedUntilItReturns() {
        CompletableFuture<String> disk = new CompletableFuture<>();
        AtomicInteger readings = new AtomicInteger();
        Errand<String> errand = new Errand<>("test", Span.millis(50), () -> {
            readings.incrementAndGet();
            return disk.join();
        });

        assertThat(errand.send().join()).isEmpty();
        assertThat(errand.send()).isCompletedWithValue(Optional.empty());
        await().until(() -> readings.get() == 1);

        disk.complete("read");
        await().untilAsserted(() -> assertThat(errand.send().join()).contains("read"));
    }

    @Test
    void aReadingThatFailsIsUnknown() {
        Errand<Integer> errand = new Errand<>("test", Span.seconds(600), () -> Integer.valueOf("none"));

        assertThat(errand.send().join()).isEmpty();
    }
}

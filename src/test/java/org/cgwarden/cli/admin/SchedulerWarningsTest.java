package org.cgwarden.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.cgwarden.config.ConfigDir;
import org.cgwarden.config.Settings;
import org.cgwarden.scheduler.SchedulerReview;
import org.cgwarden.scheduler.SchedulerReview.Findings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SchedulerWarningsTest {
    private final Settings settings;

    private record Review(String name, Supplier<Optional<Findings>> result) implements SchedulerReview {
        static Review withQueue(String queue) {
            return new Review("Some", () -> Optional.of(new Findings(List.of(), Set.of(queue))));
        }

        @Override
        public Optional<Findings> review(Settings settings) {
            return result.get();
        }
    }

    SchedulerWarningsTest(@TempDir Path directory) {
        settings = new ConfigDir(directory)
                .load("schedulers.timeout = 1s\nrules += { name = r, match.queue = [a, b, c] }");
    }

    private List<String> warnings(SchedulerReview... reviews) {
        return new SchedulerWarnings(List.of(reviews)).about(settings, false, false);
    }

    @Test
    void aQueueIsUnknownOnlyIfNoSchedulerHasIt() {
        assertThat(warnings(Review.withQueue("a"), new Review("None", Optional::empty), Review.withQueue("c")))
                .singleElement()
                .asString()
                .contains("cgwarden.conf:2", "the queue \"b\"");
    }

    @Test
    void aNodeWithNoSchedulerGetsNoWarning() {
        assertThat(warnings(new Review("None", Optional::empty))).isEmpty();
    }

    @Test
    void aReviewThatHangsOrFailsIsAWarningAndLeavesTheQueuesUnknown() {
        CompletableFuture<Optional<SchedulerReview.Findings>> never = new CompletableFuture<>();
        Review broken = new Review("Broken", () -> {
            throw new IllegalStateException("bad file");
        });

        List<String> warnings = warnings(new Review("Hung", never::join), broken, Review.withQueue("a"));
        never.complete(Optional.empty());

        assertThat(warnings)
                .satisfiesExactly(
                        warning -> assertThat(warning).contains("Hung's settings were not checked", "5 s"),
                        warning -> assertThat(warning).contains("Broken's settings were not checked", "bad file"));
    }
}

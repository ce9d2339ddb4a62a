package org.cgwarden.cli.admin;

import com.google.common.base.Throwables;
import jakarta.inject.Inject;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.policy.Names;
import org.cgwarden.policy.Rule;
import org.cgwarden.scheduler.SchedulerReview;
import org.cgwarden.scheduler.SchedulerReview.Findings;

/** Finds where the node's schedulers and cgwarden do not fit together. */
final class SchedulerWarnings {
    /** A review asks at most four questions, but a file on a dead server has no timeout of its own. */
    private static final int TIMEOUTS_A_REVIEW = 5;

    private final List<SchedulerReview> reviews;

    @Inject
    SchedulerWarnings(List<SchedulerReview> reviews) {
        this.reviews = reviews;
    }

    List<String> about(Settings settings) {
        List<CompletableFuture<Optional<Findings>>> begun =
                reviews.stream().map(review -> begin(review, settings)).toList();
        List<Findings> all =
                begun.stream().flatMap(review -> review.join().stream()).toList();
        List<String> found = new ArrayList<>();
        all.forEach(findings -> found.addAll(findings.warnings()));
        if (!all.isEmpty() && all.stream().allMatch(findings -> findings.queues() != null)) {
            Set<String> queues = all.stream()
                    .flatMap(findings -> Stream.ofNullable(findings.queues()))
                    .flatMap(Set::stream)
                    .collect(Collectors.toSet());
            settings.policy()
                    .rules()
                    .forEach(rule -> unknownQueues(rule, queues).forEach(found::add));
        }
        return found;
    }

    private static CompletableFuture<Optional<Findings>> begin(SchedulerReview review, Settings settings) {
        Span patience = settings.schedulers().timeout().times(TIMEOUTS_A_REVIEW);
        return CompletableFuture.supplyAsync(() -> review.review(settings), SchedulerWarnings::inBackground)
                .exceptionally(failure ->
                        unchecked(review, Throwables.getRootCause(failure).toString()))
                .completeOnTimeout(
                        unchecked(review, "they could not be read within " + patience),
                        patience.nanos(),
                        TimeUnit.NANOSECONDS);
    }

    private static void inBackground(Runnable task) {
        Thread thread = new Thread(task, "review");
        thread.setDaemon(true);
        thread.start();
    }

    private static Optional<Findings> unchecked(SchedulerReview review, String why) {
        return Optional.of(new Findings(List.of(review.name() + "'s settings were not checked: " + why), null));
    }

    private static Stream<String> unknownQueues(Rule rule, Set<String> queues) {
        return rule.match().queues().patterns().stream()
                .sorted()
                .filter(name -> queues.stream().noneMatch(queue -> Names.matches(name, queue)))
                .map(name -> rule.place() + ": " + rule.title() + " names the queue " + Text.quote(name)
                        + ", which the scheduler's settings do not have: check its spelling");
    }
}

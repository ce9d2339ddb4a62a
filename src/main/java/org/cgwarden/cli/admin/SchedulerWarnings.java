package org.cgwarden.cli.admin;

import com.google.common.base.Throwables;
import com.google.common.collect.Maps;
import jakarta.inject.Inject;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.policy.Names;
import org.cgwarden.policy.Rule;
import org.cgwarden.scheduler.SchedulerReview;
import org.cgwarden.scheduler.SchedulerReview.Findings;
import org.cgwarden.tools.TimedCalls;

/** Finds where the node's schedulers and cgwarden do not fit together. */
final class SchedulerWarnings {
    /** A review asks at most four questions, but a file on a dead server has no timeout of its own. */
    private static final int TIMEOUTS_A_REVIEW = 5;

    private final List<SchedulerReview> reviews;

    @Inject
    SchedulerWarnings(List<SchedulerReview> reviews) {
        this.reviews = reviews;
    }

    List<String> about(Settings settings, boolean gated, boolean agentIsDown) {
        Span patience = settings.schedulers().timeout().times(TIMEOUTS_A_REVIEW);
        TimedCalls<Optional<Findings>> calls = new TimedCalls<>("review", reviews.size());
        Map<SchedulerReview, TimedCalls.Call<Optional<Findings>>> begun =
                Maps.toMap(reviews, review -> calls.start(review, () -> review.review(settings)));
        List<Findings> all = new ArrayList<>();
        begun.forEach((review, call) -> {
            try {
                call.await(patience).ifPresent(all::add);
            } catch (InterruptedIOException late) {
                all.add(unchecked(review, "they could not be read within " + patience));
            } catch (IOException | RuntimeException failed) {
                all.add(unchecked(review, Throwables.getRootCause(failed).toString()));
            }
        });
        List<String> found = new ArrayList<>();
        if (agentIsDown && !all.isEmpty()) {
            found.add(
                    "no agent is running, so the scheduler's jobs get no limits from cgwarden: run systemctl start cgwarden");
        }

        all.forEach(findings -> found.addAll(findings.warnings()));
        all.forEach(findings -> found.addAll(gated ? findings.ifGated() : List.of()));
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

    private static Findings unchecked(SchedulerReview review, String why) {
        return new Findings(List.of(review.name() + "'s settings were not checked: " + why), null);
    }

    private static Stream<String> unknownQueues(Rule rule, Set<String> queues) {
        return rule.match().queues().patterns().stream()
                .sorted()
                .filter(name -> queues.stream().noneMatch(queue -> Names.matches(name, queue)))
                .map(name -> rule.place() + ": " + rule.title() + " names the queue " + Text.quote(name)
                        + ", which the scheduler's settings do not have: check its spelling");
    }
}

package org.cgwarden.policy;

import com.google.common.collect.Streams;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.job.JobRequest;

/** Which jobs a rule is for: those that fit every part. The last two parts hold {@code true} or {@code false}. */
public record Match(
        Names queues,
        Names users,
        Names groups,
        Names accounts,
        Names qos,
        Names nodes,
        Names jobNames,
        Names interactive,
        Names gpus) {
    boolean fits(JobRequest request) {
        return queues.fit(request.queue())
                && users.fit(request.owner().name())
                && (groups.isOpen() || request.owner().groups().stream().anyMatch(groups::fit))
                && accounts.fit(request.labels().account())
                && qos.fit(request.labels().qos())
                && nodes.fit(request.node())
                && jobNames.fit(request.labels().name())
                && interactive.fit(String.valueOf(request.traits().interactive()))
                && gpus.fit(String.valueOf(request.traits().hasGpus()));
    }

    List<Names> parts() {
        return List.of(queues, users, groups, accounts, qos, nodes, jobNames, interactive, gpus);
    }

    /** Whether this match picks some people's jobs out of those that the other match takes. */
    boolean isExceptionTo(Match other) {
        boolean picks = Streams.zip(people(), other.people(), (own, theirs) -> !own.isOpen() && theirs.isOpen())
                .anyMatch(narrower -> narrower);
        return picks
                && overlaps(other)
                && Streams.zip(people(), other.people(), (own, theirs) -> !own.isOpen() || theirs.isOpen())
                        .allMatch(known -> known);
    }

    /** Whether some job could match both. */
    boolean overlaps(Match other) {
        return Streams.zip(parts().stream(), other.parts().stream(), Names::overlap)
                .allMatch(shared -> shared);
    }

    private Stream<Names> people() {
        return Stream.of(users, groups, accounts, qos);
    }
}

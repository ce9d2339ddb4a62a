package org.cgwarden.policy;

import java.util.Collections;
import java.util.Set;
import org.cgwarden.model.JobRequest;

/** Which jobs a rule is for: those that fit every part. An empty part fits any job. */
public record Match(Set<String> queues, Set<String> users, Set<String> groups) {
    boolean fits(JobRequest request) {
        String queue = request.queue();
        return (queues.isEmpty() || (queue != null && queues.contains(queue)))
                && (users.isEmpty() || users.contains(request.owner().name()))
                && (groups.isEmpty()
                        || !Collections.disjoint(groups, request.owner().groups()));
    }
}

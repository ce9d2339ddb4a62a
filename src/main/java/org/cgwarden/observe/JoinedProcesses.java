package org.cgwarden.observe;

import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.ProcessIdentity;

/**
 * The latest processes that have joined a job. One that runs outside the job's cgroups has escaped.
 *
 * @param attachedAt when a process last joined that may have had children already; unlimited while one is joining
 * @param notBefore when the first search for escapes may be made
 * @param deepSearches how many more searches look at the members' children too
 */
public record JoinedProcesses(List<ProcessIdentity> processes, Span attachedAt, Span notBefore, int deepSearches) {
    static final JoinedProcesses NONE = new JoinedProcesses(List.of(), Span.ZERO, Span.ZERO, 0);
    private static final int MOST = 16;

    JoinedProcesses with(Stream<ProcessIdentity> latest) {
        return new JoinedProcesses(latest.distinct().limit(MOST).toList(), attachedAt, notBefore, deepSearches);
    }

    JoinedProcesses attached(Span at) {
        return new JoinedProcesses(processes, at, notBefore, deepSearches);
    }

    /** A list of processes may be a little old, so the children of a job that has run are searched twice. */
    JoinedProcesses sampled(boolean hasRun) {
        return new JoinedProcesses(processes, attachedAt, notBefore, hasRun ? 2 : Math.max(0, deepSearches - 1));
    }
}

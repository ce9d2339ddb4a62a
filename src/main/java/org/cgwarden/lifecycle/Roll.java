package org.cgwarden.lifecycle;

import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.model.ProcessIdentity;
import org.cgwarden.model.Span;

/**
 * The latest processes that have joined a job, and so must be in it. None of it is saved.
 *
 * @param attachedAt when one last joined that may have had children already
 * @param notBefore when the roll may first be called
 * @param searches how many more calls look for children too, which only a job that runs can get
 */
public record Roll(List<ProcessIdentity> joined, Span attachedAt, Span notBefore, int searches) {
    static final Roll EMPTY = new Roll(List.of(), Span.ZERO, Span.ZERO, 0);

    private static final int MOST = 16;

    Roll with(Stream<ProcessIdentity> processes) {
        return new Roll(processes.distinct().limit(MOST).toList(), attachedAt, notBefore, searches);
    }

    Roll attached(Span at) {
        return new Roll(joined, at, notBefore, searches);
    }

    Roll searching(int times) {
        return new Roll(joined, attachedAt, notBefore, Math.max(0, times));
    }
}

package org.cgwarden.lifecycle;

import java.util.List;
import org.cgwarden.model.ProcessIdentity;
import org.cgwarden.model.Span;
import java.util.stream.Stream;

/**
 * The latest processes that have joined a job, and so must be in it. None of it is saved.
 *
 * @param attachedAt when one last joined that may have had children already
 */
public record Roll(List<ProcessIdentity> joined, Span attachedAt) {
static final Roll EMPTY = new Roll(List.of(), Span.ZERO);

private static final int MOST = 16;

Roll with(ProcessIdentity process) {
return new Roll(Stream.concat(Stream.of(process), joined.stream()).distinct().limit(MOST).toList(), attachedAt);
}
}

package org.cgwarden.cli.common;

import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.report.NodeHealth.Stage;
import org.cgwarden.report.Occurrences;

/** Counts the jobs that the agent has turned away. */
public final class Refusals {
    /** {@link JobOptions} does the counting, and picocli makes those, so nothing can be injected there. */
    public static final Refusals OF_THIS_AGENT = new Refusals();

    private Occurrences<Refusal.Fault> starts = Occurrences.none();
    private Occurrences<Stage> nodeFaults = Occurrences.none();

    private Refusals() {}

    synchronized void noteStart(Refusal.Fault fault) {
        starts = starts.plus(fault, Span.sinceBoot());
    }

    synchronized void noteNodeFault(Stage stage) {
        nodeFaults = nodeFaults.plus(stage, Span.sinceBoot());
    }

    public synchronized Occurrences<Refusal.Fault> starts() {
        return starts;
    }

    /** Those after which a scheduler's hook lets the job run untouched, unless cgwarden is required. */
    public synchronized Occurrences<Stage> nodeFaults() {
        return nodeFaults;
    }
}

package org.cgwarden.metrics;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.List;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;

/** What has gone wrong since the agent started. Any thread may call, and nothing blocks. */
@Singleton
public final class HealthCounts {
    private Occurrences<Refusal.Fault> refused = Occurrences.none();
    private Occurrences<NodeHealth.Stage> nodeFaults = Occurrences.none();
    private Occurrences<Reason> auditKills = Occurrences.none();
    private Occurrences<HookFailure> hookFailures = Occurrences.none();
    private volatile boolean reloadFailed;
    private volatile List<String> restartDue = List.of();

    @Inject
    public HealthCounts() {}

    public synchronized void noteRefusedStart(Refusal.Fault fault) {
        refused = refused.plus(fault, Span.sinceBoot());
    }

    /** After such a fault a scheduler's hook lets the job run untouched, unless cgwarden is required. */
    public synchronized void noteNodeFault(NodeHealth.Stage stage) {
        nodeFaults = nodeFaults.plus(stage, Span.sinceBoot());
    }

    /**
     * Counts an audited job once, under the first limit that it passed, because enforcement would have killed it there.
     */
    public synchronized void noteEnd(JobRecord job) {
        if (!job.exceeded().isEmpty()) {
            auditKills = auditKills.plus(job.exceeded().get(0), Span.sinceBoot());
        }
    }

    public synchronized void note(HookFailure failure) {
        hookFailures = hookFailures.plus(failure, Span.sinceBoot());
    }

    public synchronized NodeHealth.Counts counts() {
        return new NodeHealth.Counts(refused, nodeFaults, auditKills, hookFailures, Span.sinceBoot());
    }

    public void noteReload(boolean failed) {
        reloadFailed = failed;
    }

    public boolean reloadFailed() {
        return reloadFailed;
    }

    public void noteRestartDue(List<String> keys) {
        restartDue = List.copyOf(keys);
    }

    public List<String> restartDue() {
        return restartDue;
    }
}

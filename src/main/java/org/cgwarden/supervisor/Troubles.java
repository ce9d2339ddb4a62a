package org.cgwarden.supervisor;

import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.List;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Reason;
import org.cgwarden.model.Span;
import org.cgwarden.report.HookFailure;
import org.cgwarden.report.Occurrences;

/** What the agent's parts note for the node's health. Any thread may call, and nothing blocks. */
@Singleton
public final class Troubles {
    private Occurrences<Reason> auditKills = Occurrences.none();
    private Occurrences<HookFailure> hookFailures = Occurrences.none();
    private boolean reloadFailed;
    private List<String> restartDue = List.of();

    @Inject
    Troubles() {}

    /** Enforcement would have killed the job once, at the first limit that it passed. */
    synchronized void noteEnd(JobRecord job) {
        if (!job.exceeded().isEmpty()) {
            auditKills = auditKills.plus(job.exceeded().get(0), Span.sinceBoot());
        }
    }

    synchronized void note(HookFailure failure) {
        hookFailures = hookFailures.plus(failure, Span.sinceBoot());
    }

    public synchronized void noteReload(boolean failed) {
        reloadFailed = failed;
    }

    public synchronized Occurrences<Reason> auditKills() {
        return auditKills;
    }

    public synchronized Occurrences<HookFailure> hookFailures() {
        return hookFailures;
    }

    public synchronized boolean reloadFailed() {
        return reloadFailed;
    }

    public synchronized void noteRestartDue(List<String> keys) {
        restartDue = List.copyOf(keys);
    }

    public synchronized List<String> restartDue() {
        return restartDue;
    }
}

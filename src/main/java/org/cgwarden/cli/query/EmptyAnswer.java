package org.cgwarden.cli.query;

import java.nio.file.Path;
import org.cgwarden.cli.common.Audience;
import org.cgwarden.config.Settings;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.job.JobId;
import org.cgwarden.record.Query;
import org.cgwarden.record.database.DatabaseWriter;
import org.jspecify.annotations.Nullable;

/** Says why a query found no job. The words are the same whether or not somebody else has such a job. */
record EmptyAnswer(Audience audience, @Nullable Path archiveDir, Settings.@Nullable Database database) {
    /** The message for an empty list or summary. {@code filters} is the text of {@link HistoryFilter#given}. */
    String ofHistory(String filters, boolean withRunning) {
        return "no job" + audience.ofTheirs() + (filters.isEmpty() ? " is in " : " in ") + store()
                + (filters.isEmpty() ? "" : " matches " + filters)
                + (audience.onlyOwner() != null && filters.contains("--user") ? "; you see only your own jobs" : "")
                + (withRunning ? "" : "; for jobs that still run, see cgwarden status");
    }

    Refusal ofLastJob(Query query) {
        return refusal("no job of yours is recorded", query, whenRecorded());
    }

    Refusal ofJob(JobId id, Query query) {
        String text = id.text();
        // Grid Engine writes a task as 6.1, and OpenPBS a job as 6.server.
        String hint = "";
        if (text.matches("[0-9]+\\.[0-9]+")) {
            hint = "; for Grid Engine, write an array's task as " + text.replace('.', '_');
        } else if (text.matches("[0-9]+\\.[A-Za-z].*") && id.ofStep().isEmpty()) {
            hint = "; for OpenPBS, leave out the server's name, as in " + text.replaceFirst("\\..*?(_[0-9]+)?$", "$1");
        }
        return refusal("no job " + id + audience.ofTheirs() + " is recorded", query, whenRecorded() + hint);
    }

    static String aboutStep(JobId id) {
        return id.ofStep()
                .map(job -> "; a step of Slurm's is counted with its job, so ask for " + job)
                .orElse("");
    }

    private static Refusal refusal(String missing, Query query, String otherwise) {
        return query.failure()
                .map(problem -> Refusal.ofNode(missing + " here, and cgwarden " + problem + ": try again later"))
                .orElseGet(() -> Refusal.ofRequest(
                        missing + query.omission().map(cause -> ": " + cause).orElse(" yet: " + otherwise)));
    }

    private String whenRecorded() {
        if (database != null) {
            return "a job shows here within " + DatabaseWriter.LOOK_FOR_NEW_JOBS
                    + " of its start, so if it is queued or has just started, try again";
        }
        return archiveDir == null
                ? "it may be queued, or have begun while no agent ran; if it ran elsewhere, ask on the job's node"
                : "a job of another node shows here once it has ended, so while it runs, ask on its node";
    }

    private String store() {
        return archiveDir == null && database == null ? "this node's history" : "the cluster's history";
    }
}

package org.cgwarden.scheduler.slurm;

import java.util.Objects;
import java.util.concurrent.Executor;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.scheduling.Origin;
import org.cgwarden.report.layout.Lines;
import org.cgwarden.scheduler.Questions;

/** Tells Slurm that cgwarden has killed a job on this node, and ends the parts that Slurm would leave running. */
record SlurmKill(JobRecord record, SlurmRow row, SlurmClient slurm, Executor afterGrace) {
    void tell(boolean inAdminComment) {
        JobFacts job = record.facts();
        String message = Objects.requireNonNullElse(record.message(), "cgwarden: job " + job.id() + " killed");
        String reason = Lines.first(message) + whereAndWhen(job);
        if (inAdminComment && !row.hasAdminComment()) {
            Questions.tell(job, () -> slurm.setAdminComment(row.id(), reason));
        }
        // If the script died on this node, Slurm ends the job. Otherwise the other nodes would wait for ever for this
        // node's tasks.
        if ((row.nodes() > 1 || row.leader().isPresent())
                && !row.runsScriptOn(SlurmAdapter.node(job))
                && !row.isCompleting()) {
            Questions.tell(job, () -> slurm.tell(row.leader().orElse(new JobId(row.get(SlurmRow.Field.JOB))), reason));
            Questions.tell(job, () -> fail(job));
        } else if (record.endedAs(Reason.IDLE_LIMIT) && !row.hasScript()) {
            // An allocation outlives its steps, and would go on holding the node.
            if (job.context(Origin.ALLOCATION).isPresent()) {
                Questions.tell(job, () -> slurm.tell(row.id(), reason));
            }
            afterGrace.execute(() -> Questions.tell(job, () -> slurm.cancel(row.id())));
        }
    }

    /** The script's TaskEpilog finds the kill reason in the job's output by these words, and repeats it at the end. */
    private String whereAndWhen(JobFacts job) {
        String restarts = row.get(SlurmRow.Field.RESTARTS);
        return row.nodes() == 1 && row.leader().isEmpty()
                ? ""
                : " (on " + SlurmAdapter.node(job) + (restarts.equals("0") ? "" : ", attempt " + restarts) + ")";
    }

    /**
     * Kills a script at once, before it can exit 0. Kills steps a little later, so that their TaskEpilog can print the
     * reason.
     */
    private void fail(JobFacts job) {
        if (row.hasScript()) {
            slurm.killScript(
                    row.leader().map(leader -> new JobId(leader + "+0")).orElse(row.id()));
        } else {
            slurm.steps(row.leader().orElse(row.id()), "[0-9]+(\\+[0-9]+)?")
                    .forEach(step -> afterGrace.execute(() -> Questions.tell(job, () -> slurm.killStep(step))));
        }
    }
}

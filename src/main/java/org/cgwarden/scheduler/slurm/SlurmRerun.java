package org.cgwarden.scheduler.slurm;

import com.google.common.collect.Comparators;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.cgwarden.model.Size;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Reruns;
import org.cgwarden.model.scheduling.Asked;
import org.cgwarden.scheduler.Questions;

/**
 * Makes Slurm run a job again, with twice the memory that the job ran out of. The agent requeues the job while Slurm
 * still takes it for running, so that dependent jobs go on waiting. The agent never holds the job: Slurm lets a
 * requeued job wait for two minutes, and the agent raises the memory in that time. The job's AdminComment counts the
 * reruns, because the next attempt may run on another node.
 */
record SlurmRerun(JobRecord record, SlurmRow row, SlurmClient slurm) {
    private static final Pattern NOTE =
            Pattern.compile("cgwarden: attempt ([0-9]{1,6}) ran out of ([0-9.]{1,12} [KMGT]iB)");
    private static final int TRIES = 3;

    /** The memory limits that the job's earlier attempts ran out of. */
    static List<String> earlier(SlurmRow job) {
        return NOTE.matcher(job.get(SlurmRow.Field.ADMIN_COMMENT))
                .results()
                .map(note -> note.group(2))
                .toList();
    }

    /** Returns whether the job has been requeued. */
    boolean arrange(Reruns reruns) {
        JobFacts job = record.facts();
        boolean ranOut = record.endedAs(Reason.MEMORY_LIMIT)
                && Objects.requireNonNull(record.verdict()).certain();
        if (!ranOut
                || reruns.asked() == 0
                || !row.hasScript()
                || row.isCompleting()
                || row.leader().isPresent()) {
            return false;
        }
        return Questions.ask(job, origin -> {
                    Optional<String> obstacle = obstacle(reruns);
                    Optional<Asked.Memory> more = obstacle.isPresent() ? Optional.empty() : more(reruns);
                    if (more.isEmpty()) {
                        say("is not run again: " + obstacle.orElse("it can have no more memory here"));
                    }
                    return more.map(this::requeue).orElse(false);
                })
                .orElse(false);
    }

    private Optional<String> obstacle(Reruns reruns) {
        if (reruns.allowed() == 0) {
            return Optional.of("the site allows it no reruns");
        }
        // Another of the job's nodes may have noted this attempt already.
        long before = NOTE.matcher(row.get(SlurmRow.Field.ADMIN_COMMENT))
                .results()
                .filter(note -> !row.get(SlurmRow.Field.RESTARTS).equals(note.group(1)))
                .count();
        if (before >= reruns.count()) {
            return Optional.of("it has had its " + Text.count(reruns.count(), "rerun"));
        }
        Asked asked = record.facts().asked();
        if (asked == null
                || asked.memory() == null
                || !Set.of(Asked.Per.NODE, Asked.Per.CPU)
                        .contains(asked.memory().per())) {
            return Optional.of("only --mem and --mem-per-cpu can be raised");
        }
        return slurm.mayRequeue(nativeId()) ? Optional.empty() : Optional.of("it cannot be requeued (--no-requeue)");
    }

    /** Twice the job's request, within the site's maximum, the partition's limits and the memory of its nodes. */
    private Optional<Asked.Memory> more(Reruns reruns) {
        Asked asked = Objects.requireNonNull(record.facts().asked());
        Asked.Memory had = Objects.requireNonNull(asked.memory());
        long cpus = asked.cpus().granted();
        Size perCpu = Objects.requireNonNullElse(asked.most().memoryPerCpu(), Size.UNLIMITED);
        Size most = Collections.min(List.of(
                reruns.mostMemory(),
                Objects.requireNonNullElse(asked.most().memory(), Size.UNLIMITED),
                perCpu.times(cpus),
                slurm.memoryOfNodes(String.valueOf(record.facts().queue()), row.nodes())));
        Size each = Comparators.min(
                had.size().times(2), Size.mebibytes((most.bytes() >> 20) / (had.per() == Asked.Per.CPU ? cpus : 1)));
        return Optional.of(new Asked.Memory(each, had.per())).filter(any -> each.exceeds(had.size()));
    }

    /** The note comes first, so that no crash or failed call can give the job a rerun that is not counted. */
    private boolean requeue(Asked.Memory more) {
        String comment = row.hasAdminComment() ? row.get(SlurmRow.Field.ADMIN_COMMENT) : "";
        String note = "cgwarden: attempt " + row.get(SlurmRow.Field.RESTARTS) + " ran out of ";
        if (!comment.contains(note)) {
            slurm.setAdminComment(
                    row.id(),
                    (comment.isEmpty() ? "" : comment + "; ")
                            + note
                            + record.limits().memory().value());
        }
        say("ran out of its " + record.limits().memory().value() + ", and will be run again with " + more.size()
                + (more.per() == Asked.Per.CPU ? " for each CPU" : ""));
        // Slurm would requeue even a cancelled job, so check once more that this attempt still runs.
        Optional<SlurmRow> now = slurm.job(nativeId());
        if (now.filter(job -> job.isRunning()
                        && !job.isCompleting()
                        && job.isAttempt(record.facts().attempt()))
                .isPresent()) {
            // A requeue that seems to have failed may have worked, so the loop below looks at the job in any case.
            Questions.tell(record.facts(), () -> slurm.requeue(row.id()));
        }
        for (int tries = 0; tries < TRIES; tries++) {
            Optional<Boolean> requeued = Questions.ask(record.facts(), origin -> raise(more));
            if (requeued.isPresent()) {
                return requeued.get();
            }
        }
        return false;
    }

    private boolean raise(Asked.Memory more) {
        boolean requeued = slurm.job(nativeId())
                .filter(job -> !job.isAttempt(record.facts().attempt()))
                .isPresent();
        if (requeued) {
            slurm.setMemory(row.id(), more);
        }
        return requeued;
    }

    /** Writes a line to the job's output. */
    private void say(String text) {
        Questions.tell(
                record.facts(),
                () -> slurm.tell(nativeId(), "cgwarden: job " + record.facts().id() + " " + text));
    }

    private JobId nativeId() {
        return new JobId(row.get(SlurmRow.Field.JOB));
    }
}

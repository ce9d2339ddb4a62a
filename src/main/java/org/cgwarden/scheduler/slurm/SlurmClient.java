package org.cgwarden.scheduler.slurm;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.scheduling.Asked;
import org.cgwarden.model.scheduling.HostList;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.SchedulerText;
import org.cgwarden.scheduler.Variables;
import org.jspecify.annotations.Nullable;

/** Slurm's commands, aimed at the cluster that a job came from. */
record SlurmClient(Client.Runner runner, @Nullable Path binDir, Map<String, String> context) {
    static final String CONF = "SLURM_CONF";

    private static final Pattern ALREADY_OVER =
            Pattern.compile("Job has already finished|already completing or completed");
    private static final Pattern SHARE = Pattern.compile("(?m)^ +Nodes=(\\S+) CPU_IDs=\\S+ Mem=([1-9][0-9]{0,11})\\b");

    /** Empty only if the controller answered, and does not know the job. */
    Optional<SlurmRow> job(JobId nativeId) {
        return job(nativeId, false);
    }

    /**
     * A line break in a job's name or command can forge a second row. If one appears, squeue is asked again without the
     * labels.
     */
    Optional<SlurmRow> job(JobId nativeId, boolean labels) {
        Instant asked = Instant.now();
        Client.Reply reply =
                run("squeue", "-h", "--noconvert", "-t", "all", "-j", nativeId.text(), "-O", SlurmRow.format(labels));
        if (labels
                && reply.output()
                                .lines()
                                .filter(line -> line.startsWith(nativeId + "|"))
                                .count()
                        > 1) {
            return job(nativeId).map(SlurmRow::withoutComment);
        }
        return reply.status() != 0 && reply.output().contains("Invalid job id")
                ? Optional.empty()
                : SlurmRow.find(reply.succeeded().output(), nativeId, asked, Instant.now());
    }

    /**
     * The job's fields in JSON, by paths such as {@code job_state/0}. From Slurm 23.11, only this form shows the state
     * that lies beneath COMPLETING. Empty where Slurm was built without JSON.
     */
    Map<String, String> json(JobId nativeId) {
        Map<String, String> all = SchedulerText.json(
                run("scontrol", "--json", "show", "job", nativeId.text()).output());
        // For an array's own number, or a heterogeneous job's, Slurm lists every part.
        for (int place = 0; all.containsKey("/jobs/" + place + "/job_id"); place++) {
            String prefix = "/jobs/" + place + "/";
            if (nativeId.text().equals(all.get(prefix + "job_id"))) {
                return all.keySet().stream()
                        .filter(path -> path.startsWith(prefix))
                        .collect(Collectors.toMap(path -> path.substring(prefix.length()), all::get));
            }
        }
        return Map.of();
    }

    /**
     * The job's memory on one node. An owner can forge such a line through the job's name or comment, so the lowest
     * figure counts.
     */
    Optional<Size> memoryOn(String node, JobId id) {
        return SHARE.matcher(
                        run("scontrol", "--details", "show", "job", id.text()).output())
                .results()
                .filter(line -> new HostList(line.group(1)).names().contains(node))
                .map(line -> Size.mebibytes(Long.parseLong(line.group(2))))
                .min(Comparator.naturalOrder());
    }

    /**
     * Takes the id that users know, such as 8_4. A task's raw number may be its array's, which would mean every task.
     */
    void setAdminComment(JobId id, String text) {
        change("update", "JobId=" + id, "AdminComment=" + text);
    }

    /** Slurm writes the text to the job's output. */
    void tell(JobId nativeId, String text) {
        change("notify", nativeId.text(), text);
    }

    boolean mayRequeue(JobId nativeId) {
        return run("squeue", "-h", "-t", "all", "-j", nativeId.text(), "-O", "JobID:|,Requeue:")
                .succeeded()
                .output()
                .lines()
                .anyMatch(line -> line.strip().equals(nativeId + "|1"));
    }

    /** The largest amount of memory that at least {@code count} of the partition's nodes have. */
    Size memoryOfNodes(String partition, int count) {
        return run("sinfo", "-h", "-N", "-p", partition, "-o", "%m")
                .succeeded()
                .output()
                .lines()
                .flatMap(line -> Stream.ofNullable(Longs.tryParse(line.strip())))
                .map(Size::mebibytes)
                .sorted(Comparator.reverseOrder())
                .skip(count - 1)
                .findFirst()
                .orElse(Size.ZERO);
    }

    void requeue(JobId id) {
        change("requeue", id.text());
    }

    /** Slurm allows this change only while the job is pending. */
    void setMemory(JobId id, Asked.Memory memory) {
        String key = memory.per() == Asked.Per.CPU ? "MinMemoryCPU=" : "MinMemoryNode=";
        change("update", "JobId=" + id, key + (memory.size().bytes() >> 20));
    }

    /** Runs scontrol on a job. The job's owner may cancel it at any moment, and that is no failure. */
    private void change(String... arguments) {
        Client.Reply reply = run("scontrol", arguments);
        if (!ALREADY_OVER.matcher(reply.output()).find()) {
            reply.succeeded();
        }
    }

    /** A job that has ended meanwhile is no failure. */
    void cancel(JobId id) {
        run("scancel", id.text());
    }

    /** Kills the batch script, so that Slurm records a failure and not a cancellation. */
    void killScript(JobId id) {
        run("scancel", "--signal=KILL", "--batch", id.text()).succeeded();
    }

    /** The job's steps whose names, after the dot, match the pattern. */
    List<String> steps(JobId id, String name) {
        return run("squeue", "-h", "--steps", "-j", id.text(), "-o", "%i")
                .succeeded()
                .output()
                .lines()
                .filter(line -> line.matches(Pattern.quote(id.text()) + "(\\+[0-9]+)?\\." + name))
                .toList();
    }

    /** A step that has ended meanwhile is no failure. */
    void killStep(String step) {
        run("scancel", "--signal=KILL", step);
    }

    Client.Reply run(String program, String... arguments) {
        Map<String, String> environment = new HashMap<>(Variables.only(context, List.of(CONF)));
        environment.put("SLURM_TIME_FORMAT", "%s");
        return runner.run(Lists.asList(Client.locate(binDir, program), arguments), environment);
    }
}

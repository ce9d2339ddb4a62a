package org.cgwarden.scheduler.slurm;

import com.google.common.collect.Lists;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.cgwarden.model.HostList;
import org.cgwarden.model.JobId;
import org.cgwarden.model.Size;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.Variables;
import org.jspecify.annotations.Nullable;

/** Slurm's commands, aimed at the cluster that a job came from. */
final class SlurmClient {
    static final String CONF = "SLURM_CONF";

    private static final Pattern SHARE = Pattern.compile("(?m)^ +Nodes=(\\S+) CPU_IDs=\\S+ Mem=([1-9][0-9]{0,11})\\b");

    private final Client.Runner runner;
    private final @Nullable Path binDir;
    private final Map<String, String> environment;

    SlurmClient(Client.Runner runner, @Nullable Path binDir, Map<String, String> context) {
        this.runner = runner;
        this.binDir = binDir;
        environment = new HashMap<>(Variables.only(context, List.of(CONF)));
        environment.put("SLURM_TIME_FORMAT", "%s");
    }

    /** Empty only if the controller answered, and does not know the job. */
    Optional<SlurmRow> job(JobId nativeId) {
        return job(nativeId, false);
    }

    /** A line break in a name can add a row that passes for the job's. The job is then asked for without its labels. */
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

    /** The job's memory on one node. The least stands, since an owner can add such lines by the job's name or comment. */
    Optional<Size> memoryOn(String node, JobId id) {
        return SHARE.matcher(
                        run("scontrol", "--details", "show", "job", id.text()).output())
                .results()
                .filter(line -> new HostList(line.group(1)).names().contains(node))
                .map(line -> Size.mebibytes(Long.parseLong(line.group(2))))
                .min(Comparator.naturalOrder());
    }

    /** By the id that users know: a task's own number may be its array's, which would mean every task. */
    void setAdminComment(JobId id, String text) {
        run("scontrol", "update", "JobId=" + id, "AdminComment=" + text).succeeded();
    }

    /** Slurm writes the text to the job's output. */
    void tell(JobId nativeId, String text) {
        run("scontrol", "notify", nativeId.text(), text).succeeded();
    }

    /** Slurm then records a failure, not a cancellation. */
    void killScript(JobId id) {
        run("scancel", "--signal=KILL", "--batch", id.text()).succeeded();
    }

    /** The steps that srun has started, such as {@code 8.0}. */
    List<String> steps(JobId id) {
        return run("squeue", "-h", "--steps", "-j", id.text(), "-o", "%i")
                .succeeded()
                .output()
                .lines()
                .filter(line -> line.matches(Pattern.quote(id.text()) + "(\\+[0-9]+)?\\.[0-9]+(\\+[0-9]+)?"))
                .toList();
    }

    /** A step that has ended meanwhile is no failure. */
    void killStep(String step) {
        run("scancel", "--signal=KILL", step);
    }

    private Client.Reply run(String program, String... arguments) {
        return runner.run(Lists.asList(Client.locate(binDir, program), arguments), environment);
    }
}

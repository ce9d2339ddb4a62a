package org.cgwarden.scheduler.slurm;

import com.google.common.collect.Lists;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.cgwarden.model.JobId;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.Variables;
import org.jspecify.annotations.Nullable;

/** Slurm's commands, aimed at the cluster that a job came from. */
final class SlurmClient {
    static final String CONF = "SLURM_CONF";

    private final Client.Runner runner;
    private final @Nullable Path binDir;
    private final Map<String, String> environment;

    SlurmClient(Client.Runner runner, @Nullable Path binDir, Map<String, String> context) {
        this.runner = runner;
        this.binDir = binDir;
        this.environment = Variables.only(context, List.of(CONF));
    }

    /** Empty only if the controller answered, and does not know the job. */
    Optional<SlurmRow> job(JobId nativeId) {
        Client.Reply reply =
                run("squeue", "-h", "--noconvert", "-t", "all", "-j", nativeId.text(), "-O", SlurmRow.format());
        return reply.status() != 0 && reply.output().contains("Invalid job id")
                ? Optional.empty()
                : SlurmRow.find(reply.succeeded().output(), nativeId);
    }

    /** Spells out a list such as {@code node[1-4]}, without the controller. */
    List<String> hostNames(String list) {
        // Given a path, scontrol would read that file as root.
        if (!list.matches("\\w[\\w.,\\[\\]-]*")) {
            throw Refusal.ofRequest(Text.quote(list) + " is not a list of nodes: leave it to the scheduler");
        }
        return run("scontrol", "show", "hostnames", list)
                .succeeded()
                .output()
                .lines()
                .toList();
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
                .filter(line -> line.matches(Pattern.quote(id + ".") + "[0-9]+"))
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

package org.cgwarden.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import org.cgwarden.report.layout.Lines;

/** What tests do to one agent's jobs, as root. A command is a fragment of shell, as it would follow {@code --}. */
public record Jobs(Node node, Agent agent) {
    /** A command that runs a bash script. */
    public static String bash(String script) {
        return "bash -c " + Node.quote(script);
    }

    @CanIgnoreReturnValue
    public Result run(String id, String limits, String command) {
        return agent.sh("exec cgwarden run --job " + id + " " + limits + " -- " + command);
    }

    /** Begins a {@code run}, and returns once its script has printed "ready". */
    public Running runUntilReady(String id, String limits, String script) {
        return agent.background("exec cgwarden run --job " + id + " " + limits + " -- " + bash(script))
                .awaitOutput("ready");
    }

    public void start(String id, String limits) {
        agent.sh("cgwarden start --job " + id + " " + limits).ok();
    }

    @CanIgnoreReturnValue
    public Result exec(String id, String command) {
        return agent.sh("exec cgwarden exec --job " + id + " -- " + command);
    }

    /** Begins an {@code exec}, and returns once its script has printed "ready". */
    @CanIgnoreReturnValue
    public Running execUntilReady(String id, String script) {
        return agent.background("exec cgwarden exec --job " + id + " -- " + bash(script))
                .awaitOutput("ready");
    }

    /** Starts a job and leaves a sleeping process in it, whose pid it gives. */
    @CanIgnoreReturnValue
    public long startSleeper(String id, String limits) {
        start(id, limits);
        return exec(id, bash("sleep 3600 & echo $!")).number();
    }

    @CanIgnoreReturnValue
    public JobReport end(String id) {
        return new JobReport(agent.sh("cgwarden end --json --job " + id).json());
    }

    public JobReport report(String id) {
        return new JobReport(agent.report(id));
    }

    public JobReport awaitEnd(String id) {
        return new JobReport(agent.awaitEnd(id));
    }

    /** The jobs that a command such as {@code status} or {@code history} lists. */
    public List<JobReport> listed(String command) {
        return Lists.newArrayList(agent.sh("cgwarden " + command + " --json").json()).stream()
                .map(JobReport::new)
                .toList();
    }

    /** Ends whatever a test has left running. */
    public void endAll() {
        listed("status").forEach(job -> end(job.text("job")));
    }

    /** The job's cgroup in each hierarchy. The id may be a pattern. */
    public List<String> cgroups(String id) {
        return node.sh("find /sys/fs/cgroup -type d -name 'job." + id + ".*' -prune 2>/dev/null")
                .out()
                .lines()
                .toList();
    }

    /** The first of these files that one of the job's cgroups has, so name v1's file before v2's. */
    public String cgroupFile(String id, String... names) {
        String script =
                "for name in %s; do for cgroup in %s; do [ ! -e $cgroup/$name ] || exec echo $cgroup/$name; done; done; false";
        return node.sh(script.formatted(
                        String.join(" ", names), String.join(" ", Lists.transform(cgroups(id), Node::quote))))
                .text();
    }

    public void awaitNoCgroups(String id) {
        node.await().untilAsserted(() -> assertThat(cgroups(id)).isEmpty());
    }

    /** Whether the process runs. A zombie does not. */
    public boolean isAlive(long pid) {
        return node.sh("grep -q '^State:.[^ZX]' /proc/" + pid + "/status").status() == 0;
    }

    /** The CPUs on which a process may run, as a kernel list. */
    public String cpusOf(long pid) {
        return node.sh("sed -n 's/^Cpus_allowed_list:.//p' /proc/" + pid + "/status")
                .text();
    }

    /** Fails unless cgwarden refused in one line, which it gives. */
    @CanIgnoreReturnValue
    public static String refusal(Result result) {
        assertThat(result.expect(125).err().lines())
                .as("%s", result)
                .singleElement()
                .asString()
                .startsWith("cgwarden: ");
        assertThat(result.out()).isEmpty();
        return result.err().strip();
    }

    /** Fails unless the status is 137 and standard error names the job, and gives the line that does. */
    @CanIgnoreReturnValue
    public static String killLine(Result result) {
        String err = result.expect(137).err();
        int start = ("\n" + err).indexOf("\ncgwarden: job ");
        if (start < 0) {
            throw new AssertionError("no reason was given: " + result);
        }
        return Lines.first(err.substring(start));
    }
}

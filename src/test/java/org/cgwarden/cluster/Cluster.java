package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;

/** A node on which a scheduler calls the shipped hooks. Jobs belong to {@link #OWNER}, and print to one file each. */
abstract class Cluster implements AutoCloseable {
    static final String OWNER = "ada";
    static final String CONF = Node.TREE + "/conf";
    static final String DISABLED = "/etc/cgwarden/disabled";
    static final String REQUIRED = "/etc/cgwarden/required";

    /** On a busy machine, a scheduler's command may need more than the default time. */
    static final String PATIENT = "schedulers.timeout = 40s\n";

    private static final String SYSLOG = Node.SCRATCH + "/syslog";

    final Node node;
    final Agent agent;
    final Jobs jobs;
    private final AtomicInteger scripts = new AtomicInteger();
    private String configured = "";

    Cluster(Node node) {
        this.node = node;
        agent = Agent.standard(node);
        jobs = new Jobs(node, agent);
        node.addUsers(OWNER);
        recordSyslog(node);
    }

    /** The sandbox shares the host's /dev/log, so logger writes to a file. It then fails, as where no syslog runs. */
    static void recordSyslog(Node node) {
        node.write(
                Node.HOME + "/logger",
                "#!/bin/sh\n%s/logger.real --no-act --socket-errors=off --stderr \"$@\" 2>>%s\nexit 1\n"
                        .formatted(Node.HOME, SYSLOG));
        node.sh(
                        "install -m 666 /dev/null %1$s && cp /usr/bin/logger %2$s/logger.real && mount --bind %2$s/logger /usr/bin/logger"
                                .formatted(SYSLOG, Node.HOME))
                .ok();
    }

    static String syslog(Node node) {
        return node.read(SYSLOG);
    }

    /** The submit options for so many slots, and so much memory in all. */
    abstract String asking(int slots, int mebibytes);

    /** The submit options for one slot and 2 s of CPU time. */
    abstract String twoCpuSeconds();

    /** The submit options for tasks 1 and 2 of an array. */
    abstract String twoTasks();

    /** The submit options that set variables, each NAME=value, in the job. */
    abstract String exporting(String... variables);

    /** Gives the job's id. */
    abstract String submitFile(String options, String file);

    abstract boolean isListed(String id);

    /** Whether the scheduler's own record of an ended job shows a failure. */
    abstract boolean hasFailed(String id);

    abstract void cancel(String id);

    /** Whether the scheduler can still tell the agent how a job ended whose epilog did not reach the agent. */
    boolean remembersEndings() {
        return false;
    }

    /** Fails if a node is drained or a queue is in error. */
    abstract void expectHealthy();

    abstract String outputFile(String id);

    void startAgent(String configuration) {
        configure(configuration);
        agent.start();
    }

    void reload(String configuration) {
        configure(configuration);
        node.sh("cgwarden reload").ok();
    }

    void configure(String configuration) {
        configured = configuration;
        agent.configure(PATIENT + configuration);
    }

    /** Runs the check with these lines at the end of the configuration. */
    void withSettings(String lines, Runnable check) {
        String usual = configured;
        reload(usual + "\n" + lines + "\n");
        try {
            check.run();
        } finally {
            reload(usual);
        }
    }

    String submit(String options, String script) {
        return submitFile(options, script("#!/bin/bash\nPATH=" + Node.PATH + "\n" + script + "\n"));
    }

    /** Returns once the script has printed "ready". */
    String submitUntilReady(String options, String script) {
        String id = submit(options, script);
        awaitOutput(id, "ready");
        return id;
    }

    String script(String text) {
        String file = Node.SCRATCH + "/script" + scripts.incrementAndGet();
        node.write(file, text);
        return file;
    }

    /** A line of script that waits for {@link #open}. */
    static String gate(String name) {
        return "until [ -e " + Node.SCRATCH + "/gate." + name + " ]; do sleep 0.2; done";
    }

    void open(String name) {
        node.write(Node.SCRATCH + "/gate." + name, "");
    }

    @CanIgnoreReturnValue
    Result asOwner(String script) {
        return node.as(OWNER, "cd " + Node.SCRATCH + " && " + script);
    }

    void awaitOutput(String id, String text) {
        node.await()
                .untilAsserted(
                        () -> assertThat(node.sh("cat " + outputFile(id)).out()).contains(text));
    }

    /** Waits until the scheduler is done with the job, its epilog included, and gives what the job printed. */
    @CanIgnoreReturnValue
    String output(String id) {
        awaitGone(id);
        return node.read(outputFile(id));
    }

    void awaitGone(String id) {
        node.await()
                .atMost(Duration.ofMinutes(3))
                .pollInterval(Duration.ofMillis(200))
                .until(() -> !isListed(id));
    }

    /** Waits likewise, and checks why the job ended. */
    @CanIgnoreReturnValue
    JobReport ended(String id, String reason) {
        String output = output(id);
        JobReport job = jobs.report(id);
        assertThat(job.text("reason")).as("%s%n%s", job.json(), output).isEqualTo(reason);
        return job.expectEnded(reason);
    }

    /** Runs the check while root's switch is set. */
    void with(String file, Runnable check) {
        node.write(file, "");
        try {
            check.run();
        } finally {
            node.sh("rm " + file).ok();
        }
    }

    /** As if it had never started: without its socket, no hook waits for it to come back. */
    void withAgentDown(Runnable check) {
        agent.stop();
        node.sh("rm -f " + agent.socket()).ok();
        try {
            check.run();
        } finally {
            agent.start();
        }
    }

    @Override
    public void close() {
        node.close();
    }
}

package org.cgwarden.system;

import java.util.List;
import java.util.regex.Pattern;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.cgwarden.harness.Skips;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a sandbox of its own, with no agent running yet, to use or to wreck. */
@NeedsSandbox
abstract class OnFreshNode {
    protected Node node;
    protected Agent agent;
    protected Jobs jobs;

    @BeforeEach
    void startNode() {
        node = Node.sandbox();
        agent = Agent.standard(node);
        jobs = new Jobs(node, agent);
    }

    @AfterEach
    void endNode() {
        node.close();
    }

    protected void startAgent(String configuration) {
        agent.configure(configuration);
        agent.start();
    }

    /** The pids of all agents on the node, whoever started them. */
    protected List<String> agentProcesses() {
        return node.sh("pgrep -x java").out().lines().toList();
    }

    protected List<String> logLines(String regex) {
        return agent.log().lines().filter(Pattern.compile(regex).asPredicate()).toList();
    }

    protected void needsCgroupV1(String what) {
        Skips.unless(
                node.exists("/sys/fs/cgroup/freezer"), getClass().getSimpleName() + ": " + what, "it needs cgroup v1");
    }

    /** Makes a process unkillable, as a dead file server would, by freezing it where its job cannot thaw it. */
    protected void makeUnkillable(long pid) {
        needsCgroupV1("a process that cannot die");
        node.sh("cd /sys/fs/cgroup/freezer && mkdir ice && echo %d >ice/cgroup.procs && echo FROZEN >ice/freezer.state"
                        .formatted(pid))
                .ok();
        node.awaitSuccess("grep FROZEN /sys/fs/cgroup/freezer/ice/freezer.state");
    }

    protected void makeKillable() {
        node.sh("echo THAWED >/sys/fs/cgroup/freezer/ice/freezer.state").ok();
    }

    /** Leaves a script in a job, to be run when {@link #trigger} is called, with or without an agent. */
    protected Running execOnTrigger(String id, String script) {
        return jobs.execUntilReady(
                id, "mkfifo /run/trigger-%1$s; echo ready; read -r </run/trigger-%1$s; %2$s".formatted(id, script));
    }

    protected void trigger(String id) {
        node.sh("echo >/run/trigger-" + id).ok();
    }
}

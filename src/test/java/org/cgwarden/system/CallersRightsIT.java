package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.harness.FakeSlurm;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.cgwarden.harness.Tracer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A trusted account is not root, and an owner neither picks CPUs nor writes a record. */
class CallersRightsIT extends OnFreshNode {
    private FakeSlurm slurm;

    @BeforeEach
    void startAgentBesideSlurm() {
        node.addUsers("ada", "batch");
        slurm = new FakeSlurm(node);
        startAgent(FakeSlurm.SETTING + """
                access.trusted = [batch]
                cores.source = scheduler
                schedulers.gridengine.bin-dir = /run/no-gridengine
                """);
    }

    @Test
    void onlyRootChoosesTheConfigurationOfSlurmsCommands() {
        node.sh("SLURM_CONF=/run/roots.conf " + FakeSlurm.prolog("1", "ada")).ok();
        assertThat(slurm.queries()).containsOnly("1 /run/roots.conf");

        node.as("batch", "SLURM_CONF=/run/chosen.conf " + FakeSlurm.prolog("2", "ada"))
                .ok();
        node.as("batch", "SLURM_CONF=/run/chosen.conf SLURM_JOB_ID=2 cgwarden end --from slurm")
                .ok();

        assertThat(slurm.queries()).noneMatch(query -> query.contains("chosen.conf"));
    }

    @Test
    void onlyRootNamesASpoolDirectoryForTheAgentToOpen() {
        node.write("/run/spool/7.1/config", "host=n1\nh_vmem=64M\n");
        String prolog = "JOB_ID=7 USER=ada QUEUE=all.q NSLOTS=1 SGE_JOB_SPOOL_DIR=/run/spool/7.1"
                + " cgwarden start --hook --from gridengine";

        try (Tracer files = new Tracer(node, agent, "-e trace=%file")) {
            Result start = node.as("batch", prolog);

            assertThat(files.calls().lines().filter(call -> call.contains("/run/spool")))
                    .isEmpty();
            assertThat(start.expect(69).err()).contains("SGE_JOB_SPOOL_DIR", "root");
            assertThat(jobs.listed("status")).isEmpty();

            node.sh(prolog).ok();
            assertThat(files.calls()).contains("/run/spool");
        }
        assertThat(jobs.report("7").mebibytes("limits/memory_bytes")).isEqualTo(64);
    }

    @Test
    void anOwnersReportOfACommandThatNeverBeganIsIgnored() {
        jobs.start("mine", "--user ada");
        node.as("ada", "cgwarden exec --job mine -- sh -c 'sleep 0.5; exit 3'").expect(3);
        String handle = node.as("ada", "speak ask command c exec --job mine | sed -n 's/^S //p'")
                .text();
        assertThat(handle).isNotEmpty();

        // Status 0, at the beginning of time.
        node.as("ada", "speak ask ended c " + Node.quote(handle) + " 0 1 0").ok();

        JobReport job = jobs.end("mine").expectEnded("completed");
        assertThat(job.number("exit_status")).isEqualTo(3);
        assertThat(job.number("wall_seconds")).isGreaterThan(0.5);
    }

    /** An orphan's parent is root's, as a task's is. */
    @ParameterizedTest
    @ValueSource(strings = {"%s & echo $! ready; wait", "echo $(%s >/dev/null & echo $!) ready"})
    void anOwnerWhoJoinsFirstDoesNotChooseTheJobsCpus(String spawn) {
        node.sh(FakeSlurm.prolog("1", "ada")).ok();
        String given = jobs.report("1").text("cpus");
        String wanted = node.sh("python3 -c 'import os; print(max(os.sched_getaffinity(0) - {" + given + "}))'")
                .text();
        Running owner = node.background(Node.asUser("ada", spawn.formatted("taskset -c " + wanted + " sleep 3600")))
                .awaitOutput("ready");
        long process = Long.parseLong(owner.soFar().out().replace("ready", "").strip());
        node.await().until(() -> jobs.cpusOf(process).equals(wanted));

        node.as("ada", FakeSlurm.taskProlog("1", process)).ok();

        assertThat(jobs.report("1").text("cpus")).isEqualTo(given);
        assertThat(jobs.cpusOf(process)).isEqualTo(given);
    }
}

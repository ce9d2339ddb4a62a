package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Manual;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The manual's lines and a real agent, with a job file and a bjobs that behave as volclava's did. No LSF takes part. */
@NeedsSandbox
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class LsfJobFileIT {
    private static final String HOOKS = Cluster.CONF + "/lsf/";
    private static final String LSF = Node.HOME + "/lsf";
    private static final String BJOBS = """
            #!/bin/bash
            cd "$LSF_ENVDIR" && [[ -n $LSF_ENVDIR ]] || exit
            job=${*: -1}
            case $1 in
              -V) echo 'volclava project 2.2, Dec 29 2026' ;;
              -w) echo 'JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME'
                  echo "$job      ada     $(cat "state.$job" 2>/dev/null || echo RUN) normal     n1   n1   x  Dec 29 04:20" ;;
              -json) echo '{"COMMAND": "bjobs", "JOBS": 1, "RECORDS": [{"PROJ_NAME": "genome", "JOB_NAME": "align"}]}' ;;
              -UF) printf '\\nJob <%s>, User <ada>\\n\\n' "$job"; cat "limits.$job" 2>/dev/null; echo ;;
              *) exit 255 ;;
            esac
            """;

    private final Node node = Node.sandbox();
    private final Agent agent = Agent.standard(node);
    private final Jobs jobs = new Jobs(node, agent);
    private String starterLine = "";
    private int number;
    private String variables = "";

    @BeforeAll
    void startAgent() {
        starterLine = Manual.text("cgwarden-lsf.7")
                .lines()
                .filter(line -> line.startsWith("JOB_STARTER "))
                .map(line -> line.replaceFirst(".*?= ", "").replace("/usr/lib/cgwarden/conf", Cluster.CONF))
                .findFirst()
                .orElseThrow();
        node.addUsers("ada", "bob");
        node.write(LSF + "/bjobs", BJOBS);
        agent.configure("""
                schedulers.lsf { bin-dir = %1$s, env-dir = %1$s, job-limits = true, memory-limit-per = slot }
                defaults.memory-per-slot = 30M
                rules += { name = quick, match.queue = quick, defaults.wall-time = 3s }
                """.formatted(LSF));
        agent.start();
    }

    @AfterAll
    void stop() {
        node.close();
    }

    /** Begins the next job. The owner's variables come first, since LSF overwrites its own. */
    private void preExec(String owners, String queue, String hosts, String limits) {
        number++;
        variables = "export %s LSB_JOBID=%d LSB_JOBINDEX=0 LSB_QUEUE=%s LSB_MCPU_HOSTS=\"%s \" LSFUSER=ada; "
                .formatted(owners, number, queue, hosts);
        node.write(LSF + "/limits." + number, limits);
        node.sh(variables + HOOKS + "pre-exec").ok();
    }

    private void preExec() {
        preExec("", "any", "n1 1", "");
    }

    private String jobFile(String command) {
        String file = Node.SCRATCH + "/job." + number;
        node.write(
                file,
                "#! /bin/sh\ntrap '#' TERM INT\n" + starterLine.replace("%USRCMD", command)
                        + "\nstatus=$?\nwait\nexit $status\n");
        return Node.asUser("ada", variables + "cd " + Node.SCRATCH + "; exec " + file);
    }

    private JobReport postExec(int status) {
        node.sh(variables + "LSB_JOBEXIT_STAT=" + (status << 8) + " " + HOOKS + "post-exec")
                .ok();
        return jobs.report(String.valueOf(number));
    }

    @CanIgnoreReturnValue
    private Result run(String command, int status, String reason) {
        Result result = node.sh(jobFile(command)).expect(status);
        postExec(status).expectEnded(reason);
        return result;
    }

    @ParameterizedTest
    @CsvSource(
            quoteCharacter = '`',
            value = {
                "cd /usr; pwd, /usr",
                "A=1 printenv A, 1",
                "export A=2; printenv A, 2",
                "for i in 3; do echo $i; done, 3",
                "echo \"it's $#\", it's 0",
                "whoami, ada"
            })
    void aCommandLineMeansWhatItDoesWithoutHooks(String command, String output) {
        node.sh("cd " + Node.SCRATCH + " && echo 'echo a plain file' >whoami").ok();
        preExec();

        assertThat(run(command, 0, "completed").text()).isEqualTo(output);
    }

    @ParameterizedTest
    @ValueSource(strings = {"true; hold 80 0", "true | hold 80 0", "hold 80 0 2>/dev/null"})
    void allOfItIsHeldAndTheReasonIsTold(String command) {
        preExec();

        assertThat(run(command, 137, "memory-limit").err()).containsOnlyOnce("TERM_MEMLIMIT");
    }

    @Test
    void theJobsOwnLimitComesBeforeTheRules() {
        preExec("", "any", "n1 2", " RUNLIMIT\n 10.0 min\n\n MEMLIMIT PROCESSLIMIT\n  51200 K      30\n");

        Result result = run("hold 80 0 && hold 120 0", 137, "memory-limit");

        assertThat(result.out()).isEqualTo("80\n");
        assertThat(result.err()).contains("PROCESSLIMIT of \"30\" is left to LSF", "from LSF", "-M 100MB");
        JobReport job = jobs.report(String.valueOf(number));
        assertThat(job.mebibytes("limits/memory_bytes")).isEqualTo(100);
        assertThat(job.text("account") + " " + job.text("name")).isEqualTo("genome align");
    }

    @Test
    void aStoppedJobIsChargedNoWallTime() {
        preExec("", "quick", "n1 1", "");
        String id = String.valueOf(number);
        Running job = node.background(jobFile("echo ready; until [ -e go ]; do sleep 0.05; done"))
                .awaitOutput("ready");
        node.write(LSF + "/state." + id, "USUSP\n");
        node.sh("kill -STOP -- -" + job.pid()).ok();
        node.await().until(() -> jobs.report(id).number("suspended_seconds") > 3.5);

        node.write(LSF + "/state." + id, "RUN\n");
        node.sh("touch " + Node.SCRATCH + "/go; kill -CONT -- -" + job.pid()).ok();

        job.result().ok();
        postExec(0).expectEnded("completed");
    }

    @Test
    void theOwnerChoosesNeitherTheUserNorTheEnding() {
        preExec("LSB_JOB_EXECUSER=bob LSB_JOBEXIT_INFO='SIGNAL 9'", "any", "n1 1", "");

        run("true", 0, "completed");

        assertThat(jobs.report(String.valueOf(number)).text("user")).isEqualTo("ada");
    }

    @Test
    void theOwnersPreExecRunsOutsideTheJobAsTheManualSays() {
        preExec();

        assertThat(node.as("ada", variables + "hold 80 0").text()).isEqualTo("80");
        run("true", 0, "completed");
    }

    @Test
    void aTaskOnAnotherHostIsHeldToThatHostsShare() {
        preExec("", "any", "first 8 $(hostname) 2", " MEMLIMIT\n  25600 K\n");
        String task = variables + HOOKS + "task-starter hold ";

        Result within = node.as("ada", task + "35 0");
        Result beyond = node.as("ada", task + "80 0");

        assertThat(within.ok().out() + within.err()).isEqualTo("35\n");
        assertThat(beyond.expect(137).err()).contains("memory limit of 50 MiB");
        postExec(0).expectEnded("memory-limit");
    }
}

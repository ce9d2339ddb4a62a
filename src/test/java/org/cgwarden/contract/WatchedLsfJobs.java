package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.function.Consumer;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Test;

/** A job stays in LSF's own cgroups, which are real here, with the names and places that its documentation gives. */
public interface WatchedLsfJobs extends OnNode {
    String LSF_HOOKS = Node.TREE + "/conf/lsf/";

    /** Takes a cgroup's name, a memory limit or "none", and a pid. */
    String LSF_CONFINE = """
            #!/bin/bash -e
            cd /sys/fs/cgroup
            job=lsf/one/$1
            if [[ -e cgroup.controllers ]]; then
              mkdir -p "$job/leaf"
              for above in . lsf lsf/one; do echo +memory >"$above/cgroup.subtree_control"; done
              [[ $2 == none ]] || { echo "$2" >"$job/memory.max"; echo 0 >"$job/memory.swap.max"; }
              echo "$3" >"$job/leaf/cgroup.procs"
            else
              for top in freezer cpuacct memory; do mkdir -p "$top/$job"; echo "$3" >"$top/$job/cgroup.procs"; done
              [[ $2 == none ]] || echo "$2" >"memory/$job/memory.limit_in_bytes"
            fi
            """;

    @Test
    default void lsfsMemoryLimitEndsTheWholeJobWithAReason() {
        underLsf("defaults.memory = 20M", "601[2]", "60M", "hold 30 0; hold 100 0; sleep 3600", result -> {
            assertThat(result.expect(137).out()).contains("/lsf/one/job.601[2].", "\n30\n", "RES lives");
            assertThat(result.err()).contains("memory limit of 60 MiB", "TERM_MEMLIMIT", "LSF's cgroup");
            assertThat(jobs().report("601_2").expectEnded("memory-limit").text("watched"))
                    .isEqualTo("true");
        });
    }

    @Test
    default void aTimeLimitEndsEveryProcessOfTheJobAndNoneOfLsfs() {
        String limits = "defaults { memory = 200M, cpu-time = " + 2 * node().slowness() + "00ms }";
        underLsf(limits, "602[1]", "none", "(setsid sleep 3602 &); burn", result -> {
            assertThat(result.expect(137).out()).as("%s", result).endsWith("RES lives\n");
            assertThat(result.err()).contains("TERM_CPULIMIT");
            node().sh("pgrep -fx 'sleep 3602'").expect(1);
            JobReport job = jobs().report("602_1").expectEnded("cpu-time-limit");
            assertThat(job.list("warnings")).singleElement().asString().contains("200 MiB does not hold");
        });
    }

    /** One detached program is a copy of sleep under the launcher's name. The other waits for the real launcher. */
    @Test
    default void noDetachedProgramPassesForLsfs() {
        String limits = "defaults { memory = 200M, cpu-time = " + 2 * node().slowness() + "00ms }";
        String copy = Node.SCRATCH + "/cgwarden";
        String script = "cp /bin/sleep " + copy + "; (setsid " + copy + " 3603 &); (setsid sh -c '" + Node.TREE
                + "/bin/cgwarden exec --hook --from lsf -- sleep 3604; sleep 3604' >/dev/null 2>&1 &);"
                + " until pgrep -fx 'sleep 3604'; do sleep 0.2; done; burn";
        underLsf(limits, "603[1]", "none", script, result -> {
            assertThat(result.expect(137).out()).as("%s", result).endsWith("RES lives\n");
            node().sh("pgrep -af ' 360[34]'").expect(1);
            node().sh("rm " + copy).ok();
        });
    }

    /** The shell stands for RES, and the post-execution command runs in the job's cgroups too. */
    private void underLsf(String rules, String job, String memory, String script, Consumer<Result> check) {
        String variables = job.replaceFirst("(.*)\\[(.*)]", "export LSB_JOBID=$1 LSB_JOBINDEX=$2")
                + " LSB_QUEUE=any LSB_MCPU_HOSTS='n1 1' LSFUSER=ada; ";
        String enter = Node.HOME + "/lsf-confine 'job." + job + ".34071.1775289779' " + memory + " $$; ";
        String res = variables + LSF_HOOKS + "starter sh -c " + Node.quote("cat /proc/self/cgroup; " + script)
                + "; status=$?; echo RES lives; exit $status";
        node().write(Node.HOME + "/lsf-confine", LSF_CONFINE);
        try {
            withConfiguration(rules, () -> {
                node().sh(variables + LSF_HOOKS + "pre-exec").ok();
                Result result = node().sh(enter + Node.asUser("ada", res));
                node().sh(enter + variables + LSF_HOOKS + "post-exec").ok();
                check.accept(result);
            });
        } finally {
            node().awaitSuccess("shopt -s nullglob; for top in /sys/fs/cgroup/{,*/}ls[f]; do"
                    + " find $top -depth -type d -delete || exit; done");
        }
    }
}

package org.cgwarden.harness;

import java.util.List;

/** Enough of Slurm for {@code --from slurm}: an squeue that lists any job as running, and cgroups for tasks. */
public final class FakeSlurm implements AutoCloseable {
    private static final String HOME = Node.HOME + "/fake-slurm";

    /** The line that the agent's configuration needs. */
    public static final String SETTING = "schedulers.slurm.bin-dir = \"" + HOME + "\"\n";

    private static final String SQUEUE = """
            #!/bin/bash
            cd "${0%/*}"
            while (($#)) && [[ $1 != -j ]]; do shift; done
            echo "$2${SLURM_CONF:+ $SLURM_CONF}" >>queries
            while [[ -e silent ]]; do sleep 0.1; done
            [[ ! -e forgetful ]] || { echo 'slurm_load_jobs error: Invalid job id specified'; exit 1; }
            echo "$2|$2|N/A|RUNNING|None|0|0|1|n1|1:00:00|64M|cpu=1,mem=64M,node=1|n1|1|0:0|N/A|N/A|N/A|0:00|N/A|N/A|(null)"
            """;

    /** Takes a job's number and a pid. On v1, these are the hierarchies of proctrack/cgroup and task/cgroup. */
    private static final String CONFINE = """
            #!/bin/bash -e
            cd /sys/fs/cgroup
            if [[ -e cgroup.controllers ]]; then tops=(.); else tops=(freezer cpuset memory); fi
            for cgroup in "${tops[@]}"; do
              for name in fake-slurm "job_$1" step_0 user task_0; do
                [[ ! -e cgroup.controllers ]] || echo '+cpuset +memory' >"$cgroup/cgroup.subtree_control"
                [[ $cgroup != cpuset/* ]] || echo 1 >"$cgroup/cgroup.clone_children"
                mkdir -p "$cgroup/$name"
                if [[ $cgroup == cpuset ]]; then
                  for file in cpuset.{cpus,mems}; do cat "$cgroup/$file" >"$cgroup/$name/$file"; done
                fi
                cgroup+=/$name
              done
              echo "$2" >"$cgroup/cgroup.procs"
            done
            """;

    private final Node node;

    public FakeSlurm(Node node) {
        this.node = node;
        node.write(HOME + "/squeue", SQUEUE);
        node.write(HOME + "/confine", CONFINE);
        node.write(HOME + "/queries", "");
    }

    /** The Prolog's command for a job of one slot. The id may be a shell variable. */
    public static String prolog(String id, String user) {
        return "SLURM_JOB_ID=%s SLURM_JOB_USER=%s SLURM_JOB_CPUS_PER_NODE=1 SLURMD_NODENAME=n1 cgwarden start --hook --from slurm"
                .formatted(id, user);
    }

    /** The TaskProlog's command. */
    public static String taskProlog(String id, long pid) {
        return "SLURM_JOB_ID=%s cgwarden attach --hook --from slurm --pid %d".formatted(id, pid);
    }

    /** Leaves a sleeping task of the user's in Slurm's cgroups for the job, and gives its pid. */
    public long startTask(String id, String user) {
        Running task = node.background(Node.asUser(user, "echo ready; exec sleep 3600"))
                .awaitOutput("ready");
        node.sh(HOME + "/confine " + id + " " + task.pid()).ok();
        return task.pid();
    }

    /** For each call of squeue so far, the job's number, and SLURM_CONF if it was set. */
    public List<String> queries() {
        return node.read(HOME + "/queries").lines().toList();
    }

    /** Forgets the queries so far, and lets new ones hang. */
    public void fallSilent() {
        node.sh("cd " + HOME + " && touch silent && : >queries").ok();
    }

    /** Tells every query, waiting or new, that there is no such job. */
    public void returnWithoutJobs() {
        node.sh("cd " + HOME + " && touch forgetful && rm silent").ok();
    }

    /** Ends the tasks, and removes their cgroups. */
    @Override
    public void close() {
        node.awaitSuccess("shopt -s nullglob; for top in /sys/fs/cgroup/{,*/}fake-slur[m]; do"
                + " find $top -name cgroup.procs -exec cat {} + | xargs -r kill -KILL;"
                + " find $top -depth -type d -delete || exit; done");
        node.sh("rm -r " + HOME).ok();
    }
}

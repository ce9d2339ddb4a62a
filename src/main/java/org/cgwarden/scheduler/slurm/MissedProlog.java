package org.cgwarden.scheduler.slurm;

import com.google.common.base.Splitter;
import com.google.common.collect.Streams;
import com.google.common.math.IntMath;
import java.math.RoundingMode;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import org.cgwarden.cgroup.BatchCgroup;
import org.cgwarden.linux.SystemError;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.host.CgroupPaths;
import org.cgwarden.model.host.Controller;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.scheduler.Client;
import org.cgwarden.scheduler.HookMarks;
import org.cgwarden.scheduler.Variables;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * With PrologFlags=Contain, Slurm runs no Prolog for a requeued job that returns to its node within the same second.
 * The agent then runs cgwarden's Prolog itself, with variables from squeue.
 */
public record MissedProlog(SlurmAdapter slurm, Client.Runner runner, Path hook, Executor worker) {
    private static final Logger LOG = LoggerFactory.getLogger(MissedProlog.class);

    /**
     * Runs the hook for the job in this cgroup, unless a Prolog has run. {@code context} is another job's on the node.
     */
    void makeUpFor(Path cgroup, Map<String, String> context) {
        worker.execute(() -> {
            try {
                CgroupPaths inside = new CgroupPaths(Map.of(Controller.UNIFIED, cgroup.resolve("step_0")));
                BatchCgroup.around(inside, () -> CgroupPaths.NONE)
                        .map(BatchCgroup::batchJob)
                        .filter(id -> HookMarks.variables(Scheduler.SLURM, id).isEmpty())
                        .ifPresent(id -> run(id, context));
            } catch (Refusal | SystemError failed) {
                LOG.warn("the job in {} runs untouched: {}", cgroup, failed.getMessage());
            }
        });
    }

    private void run(JobId id, Map<String, String> context) {
        List<String> names =
                List.of(SlurmAdapter.RESTARTS, SlurmAdapter.USER, SlurmAdapter.PARTITION, SlurmAdapter.SLUID);
        String format = "JobID:|,NumCPUs:|,NumNodes:|,RestartCnt:|,UserName:|,Partition:|"
                + (context.containsKey(SlurmAdapter.SLUID) ? ",Sluid:|" : "");
        slurm.client(context)
                .run("squeue", "-h", "-j", id.text(), "-O", format)
                .succeeded()
                .output()
                .lines()
                .filter(line -> line.matches(id + "(\\|[1-9][0-9]{0,8}){3}\\|.*"))
                .map(Splitter.on('|').omitEmptyStrings()::splitToList)
                .findFirst()
                .ifPresent(row -> {
                    Map<String, String> env =
                            new HashMap<>(Variables.only(context, List.of(SlurmAdapter.NODE, SlurmClient.CONF)));
                    env.put(SlurmAdapter.JOB, id.text());
                    // squeue does not tell how a job's CPUs are spread over its nodes. Slurm's cgroup shows this node's
                    // share later.
                    int nodes = Integer.parseInt(row.get(2));
                    env.put(
                            SlurmShare.CPUS,
                            IntMath.divide(Integer.parseInt(row.get(1)), nodes, RoundingMode.UP) + "(x" + nodes + ")");
                    Streams.zip(names.stream(), row.stream().skip(3), Map::entry)
                            .forEach(pair -> env.put(pair.getKey(), pair.getValue()));
                    runner.run(List.of(hook.toString()), env);
                });
    }
}

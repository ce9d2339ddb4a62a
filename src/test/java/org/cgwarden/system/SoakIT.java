package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Innocent and guilty jobs whose right outcome is known, under an agent that is killed at random.
 * {@code -Dcgwarden.seed=N} chooses other jobs and other moments.
 */
class SoakIT extends OnFreshNode {
    private static final long SEED = Long.getLong("cgwarden.seed", 1);
    private static final int SIDE_BY_SIDE = 8;

    private enum Kind {
        QUICK("--memory 32M --cpu-time 1s", "true", 0, "completed"),
        FAILS("--memory 32M", "exit 137", 137, "completed"),
        CRASHES("--memory 32M", "ulimit -c 0; kill -SEGV $$", 139, "signalled"),
        SLEEPS("--cpu-time 200ms --wall-time 1h", "odd-sleepers 2", 0, "completed"),
        NEARS_CPU_LIMIT("--cpu-time 200ms", "burn 0.1", 0, "completed"),
        NEARS_MEMORY_LIMIT("--memory 32M", "hold 26 0.1", 0, "completed"),
        FILLS_CACHE(
                "--memory 16M",
                "f=$(mktemp -p " + Node.SCRATCH + "); truncate -s 48M $f; cat $f >/dev/null; rm $f",
                0,
                "completed"),
        LEAVES_A_STRAY("", "setsid -f sleep 3600", 0, "completed"),
        PASSES_MEMORY_LIMIT("--memory 16M", "hold 32 0; exit 0", 137, "memory-limit"),
        PASSES_MEMORY_LIMIT_AND_STAYS("--memory 16M", "hold 32 0; sleep 3600", 137, "memory-limit"),
        PASSES_CPU_LIMIT("--cpu-time 60ms", "burn & burn", 137, "cpu-time-limit"),
        PASSES_WALL_LIMIT("--wall-time 300ms", "sleep 3600", 137, "wall-time-limit");

        private final String limits;
        private final String script;
        private final int status;
        private final String reason;

        Kind(String limits, String script, int status, String reason) {
            this.limits = limits;
            this.script = script;
            this.status = status;
            this.reason = reason;
        }
    }

    private record Trial(String id, Kind kind, int slots, boolean throughHooks) {
        String script() {
            String limits = "--job " + id + " --slots " + slots + " " + kind.limits;
            String command = " -- " + Jobs.bash(kind.script);
            return throughHooks
                    ? "cgwarden start %1$s || exit; cgwarden exec --job %2$s%3$s; status=$?; cgwarden end --job %2$s || exit; exit $status"
                            .formatted(limits, id, command)
                    : "cgwarden run " + limits + command;
        }
    }

    @Test
    @Tag("long")
    void shortSoak() {
        soak(300, 12);
    }

    @Test
    @Tag("soak")
    void longSoak() {
        soak(10_000, 200);
    }

    private void soak(int count, int kills) {
        Random random = new Random(SEED);
        List<Trial> trials = IntStream.range(0, count)
                .mapToObj(n -> new Trial(
                        "soak" + n,
                        Kind.values()[random.nextInt(Kind.values().length)],
                        1 + random.nextInt(2),
                        random.nextBoolean()))
                .toList();
        agent.start();
        List<Result> results = runUnderFire(trials, kills, random);

        Map<String, List<JobReport>> records =
                jobs.listed("history").stream().collect(Collectors.groupingBy(job -> job.text("job")));
        List<String> faults = new ArrayList<>();
        for (int n = 0; n < count; n++) {
            Trial trial = trials.get(n);
            List<JobReport> found = records.getOrDefault(trial.id(), List.of());
            if (!isRight(trial.kind(), results.get(n), found)) {
                faults.add(trial + ": " + results.get(n) + found);
            }
        }
        assertThat(faults).as("seed %d", SEED).isEmpty();
        assertThat(records).hasSize(count);
        assertThat(jobs.listed("status")).isEmpty();
        jobs.awaitNoCgroups("*");
        node.awaitSuccess("! pgrep -x 'sleep|burn|hold|cgwarden' && ! ls -A " + agent.stateDir() + "/jobs | grep .");
        System.out.printf(
                "soak: %d jobs, %d kills of the agent, seed %d: every status and record is right%n",
                count, kills, SEED);
    }

    private List<Result> runUnderFire(List<Trial> trials, int kills, Random random) {
        ExecutorService submitters = Executors.newFixedThreadPool(SIDE_BY_SIDE);
        List<CompletableFuture<Result>> results = new ArrayList<>();
        try {
            // One kill falls among each share of the jobs, so that the last kill, too, finds jobs running.
            for (List<Trial> share : Lists.partition(trials, trials.size() / kills)) {
                int first = results.size();
                share.forEach(
                        trial -> results.add(CompletableFuture.supplyAsync(() -> node.sh(trial.script()), submitters)));
                results.get(first + random.nextInt(share.size() - SIDE_BY_SIDE)).join();
                Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(random.nextInt(50)));
                agent.kill();
                agent.start();
            }
            return results.stream().map(CompletableFuture::join).toList();
        } finally {
            submitters.shutdownNow();
        }
    }

    private static boolean isRight(Kind kind, Result result, List<JobReport> records) {
        return result.status() == kind.status
                && result.err().contains(" limit of ") == kind.reason.endsWith("-limit")
                && records.size() == 1
                && records.get(0).text("reason").equals(kind.reason);
    }
}

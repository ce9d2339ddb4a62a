package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * With the hooks on, a job within its limits runs as it would without them, and Slurm's account of it stays the same.
 */
@NeedsSandbox
@Tag("schedulers")
class SlurmDifferentialIT {
    /** One process, since the status of two would depend on which Slurm signals first. */
    private static final String WAITS = "echo ready; exec sleep 3600";

    private static final String NO_COUNTER = "ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup,task/affinity\n";
    private static final String CONTAIN = "PrologFlags=Contain\n";
    private static final String TMPFS = "JobContainerType=job_container/tmpfs\n";
    private static final String ONE_THREAD =
            "NodeName=node1 Sockets=1 CoresPerSocket=2 ThreadsPerCore=1 RealMemory=4000\n";
    private static final String TWO_THREADS =
            "NodeName=node1 Sockets=1 CoresPerSocket=1 ThreadsPerCore=2 RealMemory=4000\n";

    /** The one thing that cgwarden adds, to a job that has lost a step to the kernel. */
    private static final String NOTE_OF_A_KILL = "(?s)cgwarden: job \\d+ has run .* the kernel killed 1 process .*";

    /** Slurm's own remarks hold times, and some come or not by a race. */
    private static final String SLURMS_LINE = "(\\[\\S+] )?(srun|slurmstepd\\S*|error): .*";

    /**
     * @param deed what root does once the job has printed "ready", with its id in {@code $id}
     * @param states what Slurm says of it without the hooks, lest both runs fail alike
     * @param prints a part of its output, likewise
     */
    private record Ordinary(String name, String options, String script, String deed, String states, String prints) {}

    private record Outcome(String states, List<String> account, String output) {}

    private static final List<Ordinary> JOBS = List.of(
            new Ordinary("timeout", "-t 5", WAITS, "scontrol update JobId=$id EndTime=now+5", "TIMEOUT", "ready"),
            new Ordinary(
                    "requeue",
                    "",
                    "echo ready $SLURM_RESTART_COUNT; [ -n \"$SLURM_RESTART_COUNT\" ] || exec sleep 3600",
                    "scontrol requeue $id",
                    "COMPLETED",
                    "ready\nready 1"),
            new Ordinary("cancel", "", WAITS, "scancel $id", "CANCELLED", "ready"),
            new Ordinary(
                    "cancel, trapped",
                    "",
                    "trap 'echo tidied; exit 0' TERM; echo ready; mkfifo fifo; read <>fifo",
                    "scancel $id",
                    "CANCELLED",
                    "tidied"),
            new Ordinary(
                    "suspend",
                    "",
                    "echo ready; exec srun " + bash("echo stepping; " + Cluster.gate("resumed") + "; echo done"),
                    "until grep -q stepping out.$id; do sleep 0.2; done; scontrol suspend $id && sleep 4 && touch gate.resumed && scontrol resume $id",
                    "COMPLETED",
                    "done"),
            new Ordinary(
                    "signal to the script",
                    "",
                    "exec count-signal 10 0.1",
                    "scancel --signal USR1 --batch $id",
                    "COMPLETED",
                    "received 1"),
            new Ordinary(
                    "signal to a step",
                    "",
                    "srun count-signal 12 0.1",
                    "scancel --signal USR2 $id",
                    "COMPLETED",
                    "received 1"),
            new Ordinary(
                    "environment",
                    "",
                    "{ env -0; srun env -0; } | cut -z -d = -f 1 | sort -z | tr '\\0' '\\n'",
                    "",
                    "COMPLETED",
                    "SLURM_STEP_ID"),
            new Ordinary("failure", "", "echo out; echo err >&2; exit 69", "", "FAILED", "out\nerr"),
            new Ordinary("crash", "", "echo falling; ulimit -c 0; kill -SEGV $$", "", "FAILED", "falling"),
            new Ordinary(
                    "inheritance",
                    "",
                    "umask; ulimit -a; nice; id; grep -E '^Sig(Blk|Ign)' /proc/self/status; cat /proc/self/oom_score_adj; ls /proc/self/fd; wc -c",
                    "",
                    "COMPLETED",
                    "SigIgn"),
            new Ordinary(
                    "array",
                    "--array 0-2 -o out.%A_%a",
                    "echo task $SLURM_ARRAY_TASK_ID; exit $SLURM_ARRAY_TASK_ID",
                    "",
                    "COMPLETED FAILED FAILED",
                    "task 2"),
            new Ordinary(
                    "steps",
                    "-n 2",
                    "srun -l sh -c 'echo $SLURM_PROCID' | sort; echo piped | srun -n 1 cat; srun -n 1 sh -c 'exit 4'; echo $?",
                    "",
                    "COMPLETED",
                    "0: 0\n1: 1\npiped\n4"),
            new Ordinary("binding", "-n 2", "srun --cpu-bind=threads sh -c 'echo on $(nproc)'", "", "COMPLETED", "on "),
            new Ordinary(
                    "a step's own limit",
                    "--mem 300",
                    "srun --mem 30 hold 60 0 || echo lost; srun hold 80 0",
                    "",
                    "COMPLETED",
                    "80"),
            new Ordinary(
                    "nearly full",
                    "--mem 100",
                    "hold 85 0; head -c 150M /dev/zero >cached; rm cached; echo kept",
                    "",
                    "COMPLETED",
                    "85\nkept"),
            new Ordinary(
                    "Open MPI",
                    "-n 2 --mem 400",
                    Slurm.MPIRUN + "--oversubscribe ./ranks 20",
                    "",
                    "COMPLETED",
                    "2 ranks"));

    /**
     * One way in which a site sets Slurm up.
     *
     * @param settings lines for slurm.conf; none if Slurm has no cgroups of its own
     * @param restarts whether the agent is stopped or killed every few seconds
     */
    private record Site(SlurmRelease release, String settings, boolean containers, boolean restarts, boolean inGuest) {
        Site(SlurmRelease release, String settings) {
            this(release, settings, false, false, false);
        }

        boolean hasCgroups() {
            return !settings.isEmpty();
        }

        /** A guest has no MPI. Only with no TaskProlog does a job get no variable. */
        List<Ordinary> jobs() {
            return JOBS.stream()
                    .filter(job -> !(inGuest && job.name().equals("Open MPI")))
                    .filter(job -> hasCgroups() || !job.name().equals("environment"))
                    .toList();
        }

        Slurm start(boolean hooks) {
            String node = settings.contains("NodeName")
                    ? ""
                    : inGuest ? "NodeName=node1 CPUs=2 RealMemory=1500\n" : Slurm.realNode();
            Map<String, String> variables = Map.of(
                    "SLURM_EXTRA",
                    settings + (hooks ? hasCgroups() ? Slurm.THREE_LINES : Slurm.HOOKS : "") + node
                            + Slurm.QUICK_REQUEUE
                            + "DefMemPerCPU=100\nPartitionName=batch Nodes=ALL Default=YES OverSubscribe=FORCE:30",
                    "SLURM_CGROUP_EXTRA",
                    hasCgroups() ? "ConstrainCores=yes\nConstrainRAMSpace=yes" : "",
                    "PLUGSTACK_CONF",
                    containers ? Slurm.CONTAINERS : "");
            return inGuest ? Slurm.startInGuest(release, variables) : Slurm.start(release, variables);
        }
    }

    /** The four clusters of a release run side by side, since each spends most of its time waiting for the timeout. */
    @ParameterizedTest
    @MethodSource("org.cgwarden.cluster.SlurmRelease#onHost")
    void ordinaryJobsRunAsTheyWouldWithoutTheHooks(SlurmRelease release) {
        expectAlike(
                new Site(release, ""),
                release == SlurmRelease.BOOKWORM
                        ? new Site(release, NO_COUNTER + "PrologFlags=Alloc\n")
                        : new Site(release, Slurm.CGROUPS + CONTAIN + TMPFS, true, false, false));
    }

    static Stream<Site> moreSites() {

        return Stream.of(
                new Site(SlurmRelease.BOOKWORM, Slurm.CGROUPS + CONTAIN + TMPFS + ONE_THREAD, true, false, false),
                new Site(SlurmRelease.BOOKWORM, Slurm.CGROUPS + TWO_THREADS, false, true, false),
                new Site(SlurmRelease.TRIXIE, Slurm.CGROUPS + Slurm.IN_JOB + TWO_THREADS),
                new Site(SlurmRelease.TRIXIE, NO_COUNTER + "PrologFlags=Alloc\n" + ONE_THREAD, true, true, false),
                new Site(SlurmRelease.FORKY, Slurm.CGROUPS + Slurm.IN_JOB, true, false, true));
    }

    @Tag("soak")
    @ParameterizedTest
    @MethodSource("moreSites")
    void underOtherSettingsToo(Site site) {
        expectAlike(site);
    }

    private static void expectAlike(Site... sites) {
        List<CompletableFuture<Map<String, Outcome>>> runs = Stream.of(sites)
                .flatMap(site -> Stream.of(false, true)
                        .map(hooks -> CompletableFuture.supplyAsync(
                                () -> runAll(site, hooks), work -> new Thread(work).start())))
                .toList();
        CompletableFuture.allOf(runs.toArray(CompletableFuture<?>[]::new)).join();

        for (int place = 0; place < sites.length; place++) {
            expectAlike(
                    sites[place],
                    runs.get(2 * place).join(),
                    runs.get(2 * place + 1).join());
        }
    }

    private static void expectAlike(Site site, Map<String, Outcome> alone, Map<String, Outcome> hooked) {
        SoftAssertions.assertSoftly(softly -> site.jobs().forEach(job -> {
            String what = job.name() + ", at " + site;
            Outcome usual = alone.get(job.name());
            softly.assertThat(usual.states()).as(what).isEqualTo(job.states());
            softly.assertThat(usual.output()).as(what).contains(job.prints());
            softly.assertThat(hooked.get(job.name())).as(what).isEqualTo(usual);
        }));
    }

    private static Map<String, Outcome> runAll(Site site, boolean hooks) {
        try (Slurm slurm = site.start(hooks)) {
            site.release.expectOn(slurm.node);
            if (!site.inGuest) {
                slurm.buildRanks();
            }
            if (hooks) {
                slurm.startAgent("summary = if-killed");
            }
            AtomicBoolean over = new AtomicBoolean(!hooks || !site.restarts);
            CompletableFuture<?> restarting =
                    CompletableFuture.runAsync(() -> restartUntil(over, slurm), work -> new Thread(work).start());
            Map<String, Outcome> outcomes;
            try {
                outcomes = runJobs(site, slurm);
            } finally {
                over.set(true);
                restarting.join();
            }
            slurm.expectHealthy();
            if (hooks) {
                expectAllHeld(slurm, site);
            }
            return outcomes;
        }
    }

    private static Map<String, Outcome> runJobs(Site site, Slurm slurm) {
        Map<Ordinary, String> ids = new LinkedHashMap<>();
        site.jobs().forEach(job -> ids.put(job, slurm.submit(job.options(), job.script())));
        ids.forEach((job, id) -> {
            if (!job.deed().isEmpty()) {
                slurm.awaitOutput(id, "ready");
                slurm.node
                        .sh("cd " + Node.SCRATCH + "; id=" + id + "; " + job.deed())
                        .ok();
            }
        });
        Map<String, Outcome> outcomes = new LinkedHashMap<>();
        ids.forEach((job, id) -> outcomes.put(job.name(), outcome(slurm, id)));
        return outcomes;
    }

    private static void restartUntil(AtomicBoolean over, Slurm slurm) {
        Random moments = new Random(1);
        while (!over.get()) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(moments.nextInt(500, 4000)));
            slurm.agent.process().signal(moments.nextBoolean() ? "TERM" : "KILL");
            slurm.node.await().until(slurm.agent.process()::isDone);
            slurm.agent.start();
        }
    }

    private static Outcome outcome(Slurm slurm, String id) {
        slurm.awaitGone(id);
        String list = "squeue -h -r -t all -S i -j " + id;
        String output = slurm.node
                .sh("for task in $(" + list + " -o %i); do cat " + slurm.outputFile("$task") + "; done")
                .ok()
                .out();
        return new Outcome(
                String.join(" ", slurm.node.sh(list + " -o %T").lines()),
                slurm.node
                        .sh(list + " -O 'exit_code:|,DerivedEC:|,RestartCnt:|,Reason:'")
                        .lines(),
                output.replaceFirst(NOTE_OF_A_KILL, "")
                        .lines()
                        .filter(line -> !line.matches(SLURMS_LINE))
                        .map(line -> line + "\n")
                        .collect(Collectors.joining()));
    }

    /** Hooks that did nothing would pass the comparison. */
    private static void expectAllHeld(Slurm slurm, Site site) {
        List<JobReport> records = slurm.jobs.listed("history");
        assertThat(records.stream().map(job -> job.text("job")).distinct())
                .containsExactlyInAnyOrderElementsOf(
                        slurm.node.sh("squeue -h -r -t all -o %i").lines());
        assertThat(records).allSatisfy(job -> {
            assertThat(job.text("watched")).as("%s", job.json()).isEqualTo(Boolean.toString(site.hasCgroups()));
            // Where Slurm counts no CPU time, a task of a millisecond can be over before the agent has moved it.
            if (!site.restarts && !site.settings.contains(NO_COUNTER)) {
                assertThat(job.cpuSeconds()).as("%s", job.json()).isPositive();
            }
        });
    }
}

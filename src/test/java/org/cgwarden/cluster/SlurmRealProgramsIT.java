package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import com.google.common.collect.MoreCollectors;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.cgwarden.harness.JobReport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs real programs beside Slurm's cgroups, reads what their owner is told, and pastes that into sbatch. */
@Tag("schedulers")
class SlurmRealProgramsIT extends OnCluster<Slurm> {
    private static final String INPUTS = """
        set -e
        python3 -c 'import random; random.seed(1); print("\\n".join(str(random.random()) for _ in range(900000)))' >numbers
        for n in $(seq 200); do echo "int f$n(int x) { for (int i = 0; i < x; i++) x += x / (i + $n); return x; }"; done >many.c
        printf 'all: a b c d\\na b c d:\\n\\tgcc -O2 -c -o /dev/null many.c\\n' >Makefile
        cat >Heap.java <<END
        class Heap {
            public static void main(String[] words) throws Exception {
                var all = new java.util.ArrayList<long[]>();
                while (all.size() < Integer.parseInt(words[0])) {
                    all.add(new long[1 << 17]);
                    Thread.sleep(4);
                }
            }
        }
        END
        javac Heap.java
        cat >tasks.py <<END
        import os, sys, tempfile, time
        def work(mebibytes, meeting=None):
            held = b"x" * (mebibytes << 20)
            # Two workers wait for each other, so that the job needs the same on a busy machine.
            if meeting:
                tempfile.mkstemp(dir=meeting)
                while len(os.listdir(meeting)) < 2:
                    time.sleep(0.05)
            time.sleep(1.2)
            return len(held)
        if sys.argv[1] == "joblib":
            import joblib
            meeting = tempfile.mkdtemp(dir=".")
            joblib.Parallel(2, batch_size=1)(joblib.delayed(work)(90, meeting) for _ in range(2))
        elif __name__ == "__main__":
            import distributed
            with distributed.Client(n_workers=2, dashboard_address=None, local_directory=".") as client:
                client.submit(work, 300).result(timeout=60)
        END
        """;

    /** A hole in a file fills the cache as data does, and costs no disk. Each job has a file of its own. */
    private static final String READS = "f=hole$$; truncate -s 1500M $f; trap 'rm $f' EXIT; ";

    private static final String READ_ALL = "cat $f >/dev/null";

    /** Makes the agent take a sample now, before the host can take the job's cache back. */
    private static final String SAMPLE = "cgwarden status $SLURM_JOB_ID";

    private static final Map<String, String> PROGRAMS = ImmutableMap.<String, String>builder()
            .put("reader", READS + "hold 60 2.5 & cksum $f; sleep 1; wait")
            .put(
                    "streamer",
                    READS
                            + "python3 -c 'import sys; kept = b\"x\" * (50 << 20); f = open(sys.argv[1], \"rb\", 0); b = bytearray(1 << 20)\nwhile f.readinto(b): pass' $f; sleep 1")
            .put(
                    "spike",
                    READS + READ_ALL + "; hold 80 0; "
                            + "truncate -s 2500M $f; dd if=$f of=/dev/null bs=1M skip=1500; sleep 1")
            // The burners keep both CPUs busy. Otherwise the first advice would be one CPU, Dask would then give all
            // the memory to one worker, and a second advice would rightly lower the limit again.
            .put("dask", "burn 2.5 & burn 2.5 & python3 tasks.py dask")
            .put("joblib", "python3 tasks.py joblib")
            .put("R", "Rscript -e 'x <- matrix(runif(6e6), 2000); print(sum(apply(x, 1, median))); Sys.sleep(1)'")
            .put("sort", "sort numbers >/dev/null")
            .put("make", "make -s -j")
            .put("java", "java Heap 100")
            .put("java-Xmx", "java -Xmx160m Heap 100")
            .buildOrThrow();

    private static final Pattern LINE_TO_PASTE = Pattern.compile("(?m)^  paste   (.*)");

    @Override
    Slurm start() {
        return Slurm.start(
                SlurmRelease.TRIXIE,
                Watching.PLUGINS + Slurm.realNode(),
                "ConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainSwapSpace=yes");
    }

    @Override
    void prepare() {
        cluster().startAgent("");
        cluster().asOwner(INPUTS).ok();
    }

    @Test
    void nineInTenAreToldALowerLimitAndAllRunWellUnderIt() {
        Map<String, String> measured = runAll(name -> "--mem=" + (name.equals("dask") ? "2G" : "800M"));
        Map<String, String> wasteful = runAll(name -> "--mem=" + 4 * leastLimit(name, measured.get(name)) + "M");
        Map<String, String> advised = new TreeMap<>(Maps.transformValues(wasteful, this::lineToPaste));
        System.out.println("advice: " + advised);
        assertThat(advised.values())
                .as("%s", advised)
                .filteredOn(line -> line.contains("--mem="))
                .hasSizeGreaterThanOrEqualTo(9);

        Map<String, String> again = runAll(name -> "--mem=" + limitOf(wasteful.get(name)) + "M " + advised.get(name));

        assertThat(again).allSatisfy((name, id) -> {
            assertThat(report(id)).as(name).doesNotContain("thrashing", "ask for more memory");
            assertThat(lineToPaste(id))
                    .as("%s, after %s%n%s", name, advised.get(name), report(id))
                    .doesNotContain("--mem", "--time");
        });
        String suggested = submit("$(cgwarden suggest --name R)", PROGRAMS.get("R"));
        assertThat(cluster().ended(suggested, "completed").mebibytes("limits/memory_bytes"))
                .isLessThan(limitOf(wasteful.get("R")));
    }

    /** In MiB, with its files in use. Java takes a quarter of its limit, and Dask gives each of two workers a half. */
    private long leastLimit(String name, String id) {
        long share = name.equals("java") ? 4 : name.equals("dask") ? 2 : 1;
        JobReport job = cluster().jobs.report(id);
        return (long) (share * job.mebibytes("memory_needed_bytes") + job.mebibytes("files_in_use_bytes"));
    }

    private long limitOf(String id) {
        return (long) cluster().jobs.report(id).mebibytes("limits/memory_bytes");
    }

    /** Gives each program's job, which has succeeded. Each lasts at least the two seconds that advice needs. */
    private Map<String, String> runAll(UnaryOperator<String> options) {
        Map<String, String> ids = new TreeMap<>();
        PROGRAMS.forEach((name, script) -> ids.put(
                name,
                submit(
                        "-J " + name + " -c 2 -t 10:00:00 " + options.apply(name),
                        "set -e; sleep 2.1 & " + script + "; wait")));
        ids.forEach((name, id) -> {
            JobReport job = cluster().ended(id, "completed");
            assertThat(List.of(job.text("exit_status"), job.text("oom_kills")))
                    .as("%s: %s", name, cluster().output(id))
                    .containsOnly("0");
        });
        return ids;
    }

    /** Three jobs share each CPU. */
    private String submit(String options, String script) {
        return cluster().submit("-p crowd " + options, script);
    }

    private String report(String id) {
        return cluster().asOwner("cgwarden report " + id).text();
    }

    private String lineToPaste(String id) {
        return LINE_TO_PASTE
                .matcher(report(id))
                .results()
                .map(line -> line.group(1))
                .collect(MoreCollectors.toOptional())
                .orElse("");
    }

    @Test
    void anOwnerIsToldWhatReallyHappened() {
        String pool =
                "python3 -c 'import os, time\nkept = b\"x\" * (100 << 20)\nfor _ in range(3): os.fork()\ntime.sleep(1.5)\nmore = b\"y\" * (30 << 20)\ntime.sleep(9)'";
        Map<String, List<String>> told = Map.of(
                submit("--mem=500M -t 60", "burn 60 & sleep 2.2"),
                List.of("1 process was still running", "wait"),
                submit("--mem=200M", pool),
                List.of("held by 8 × python3 ", "8 processes of python3"),
                submit("--mem=600M", "java Heap 400"),
                List.of("Java takes only a quarter"),
                submit("--mem=150M", "java -Xmx4g Heap 400"),
                List.of("-Xmx allowed Java a heap of 4 GiB"),
                submit("--mem=100M", "xz -9 </dev/zero >/dev/null"),
                List.of("give xz a lower level"),
                submit("-c 2 --mem=100M", "taskset -c 0 burn 1.8 & taskset -c 0 burn 1.8; wait"),
                List.of("2 busy threads were pinned to 1 of its 2 CPUs"));

        told.forEach((id, phrases) -> {
            assertThat(cluster().output(id).replaceAll("\n {10}", " "))
                    .contains(phrases)
                    .doesNotContain("leak");
        });
    }

    @Test
    void theBoundHoldsASpikeAndLeavesOutCacheAndSharedPagesCountOnce() {
        String segment =
                "python3 -c 'import mmap, os, time\nm = mmap.mmap(-1, 100 << 20)\nfor _ in range(3): os.fork()\nm[::4096] = bytes(25600)\nend = time.time() + 2\nwhile time.time() < end: sum(range(9999)); time.sleep(0.05)'";
        String deleted = submit("--mem=300M", READS + READ_ALL + "; sleep 1.2");
        String tmpfs = submit(
                "--mem=300M",
                READS + READ_ALL + "; " + SAMPLE + "; head -c 150M /dev/zero >/dev/shm/$f; rm /dev/shm/$f; sleep 1.2");
        String staged = submit(
                "--mem=300M",
                READS + "burn & " + READ_ALL + "; sleep 1.3; head -c 150M /dev/zero >/dev/shm/$f; sleep 0.4; "
                        + "rm /dev/shm/$f; " + READ_ALL + "; kill $!");
        String names = submit("--mem=60M", "perl -e '-e \"absent$_\" for 1..400000; sleep 1'");
        String shared = submit("--mem=300M", segment + "; sleep 0.5");

        assertThat(cluster().ended(deleted, "completed").mebibytes("memory_needed_bytes"))
                .isLessThan(100);
        assertThat(report(deleted)).contains("the peak is mostly file cache");
        assertThat(cluster().ended(tmpfs, "completed").mebibytes("memory_needed_bytes"))
                .isGreaterThan(150);
        assertThat(cluster().ended(staged, "completed").mebibytes("memory_needed_bytes"))
                .isGreaterThan(130);
        assertThat(cluster().ended(names, "completed").mebibytes("memory_kernel_bytes"))
                .isGreaterThan(30);
        assertThat(cluster().ended(shared, "completed").mebibytes("files_in_use_bytes"))
                .isBetween(100.0, 130.0);
    }
}

package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Gives real programs ten times too much, and runs them again as advised, with nothing of theirs in the cache. */
@NeedsSandbox
@Tag("long")
class FollowedAdviceIT {
    private static final String INPUTS = """
        set -e; cd %s
        python3 -c 'import random; random.seed(1); print("\\n".join(str(random.random()) for _ in range(600000)))' >numbers
        head -c 2M numbers >few
        jq -s . few >list.json
        dd if=/dev/urandom of=table bs=1M count=60
        for n in $(seq 300); do echo "int f$n(int x) { for (int i = 0; i < x; i++) x += x / (i + $n); return x; }"; done >many.c
        echo 'class Heap { public static void main(String[] a) { var all = new long[60][1 << 17]; System.out.println(all.length); } }' >Heap.java
        python3 -c 'import sqlite3; db = sqlite3.connect("db"); db.execute("create table t(v)"); db.executemany("insert into t values(randomblob(999))", [()] * 40000); db.commit()'
        """.formatted(Node.SCRATCH);

    private static final String FOR_A_WHILE = "import time, random\nend = time.time() + 1.6\n";
    private static final Map<String, String> PROGRAMS = ImmutableMap.<String, String>builder()
            .put("sort", "sort -S 64M numbers >/dev/null")
            .put("xz", "xz -3 <few >/dev/null")
            .put("zstd", "zstd -9 <numbers >/dev/null")
            .put("bzip2", "bzip2 <few >/dev/null")
            .put("gzip", "gzip <few | gunzip >/dev/null")
            .put("gcc", "gcc -O2 -c -o /dev/null many.c")
            // The jobs are not bound, so Java is told that it has one slot.
            .put("java", "java -XX:ActiveProcessorCount=1 -XX:TieredStopAtLevel=1 Heap.java")
            .put("jq", "jq -c 'sort | length' list.json")
            .put("perl", "perl -ne '$seen{$_}++' few")
            .put("tar", "tar -cf copy.tar numbers few && rm copy.tar")
            .put("checksum", "md5sum table")
            .put("stress", "stress --vm 2 --vm-bytes 30M --vm-hang 1 --timeout 2")
            .put("spike", "sleep 0.4; hold 80 0")
            .put("shm", "head -c 40M /dev/zero >/dev/shm/advised$$ && rm /dev/shm/advised$$")
            .put("python", python("words = {n: str(n) for n in range(300000)}"))
            .put(
                    "mmap",
                    python(
                            FOR_A_WHILE
                                    + "import mmap\nf = open('table', 'rb'); m = mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ)\nwhile time.time() < end: [m[random.randrange(len(m))] for _ in range(5000)]; time.sleep(0.05)"))
            .put(
                    "sqlite",
                    python(
                            FOR_A_WHILE
                                    + "import sqlite3\ndb = sqlite3.connect('db')\nwhile time.time() < end: db.execute('select sum(length(v || 1)) from t').fetchall(); time.sleep(0.05)"))
            .buildOrThrow();

    private static String python(String program) {
        return "python3 -c " + Node.quote(program);
    }

    @Test
    void everyProgramGetsAdviceAndRunsWellUnderIt() {
        try (Node node = Node.sandbox()) {
            Jobs jobs = new Jobs(node, node.startAgent("cores.source = none"));
            node.sh(INPUTS).ok();
            Map<String, String> advised = new TreeMap<>();
            runAll(node, "measured-", name -> "");
            runAll(
                    node,
                    "wasteful-",
                    name -> "--wall-time 10h --memory " + tenTimesTheNeed(jobs.report("measured-" + name)) + "M");
            for (String name : PROGRAMS.keySet()) {
                String report = node.sh("cgwarden report wasteful-" + name).text();
                assertThat(report).as(name).containsPattern("paste   --memory [0-9]+[MG] --wall-time 10m$");
                advised.put(name, report.substring(report.lastIndexOf("--memory")));
            }

            node.sh("cd " + Node.SCRATCH + "; sync -f .; for file in *; do dd if=$file iflag=nocache count=0; done")
                    .ok();
            runAll(node, "advised-", advised::get);

            assertThat(PROGRAMS.keySet()).allSatisfy(name -> {
                assertThat(jobs.report("advised-" + name)
                                .expectEnded("completed")
                                .number("oom_kills"))
                        .isZero();
                assertThat(node.sh("cgwarden report advised-" + name).text())
                        .doesNotContain("thrashing", "ask for more");
            });
            System.out.println("advice: " + advised);
        }
    }

    /** Nobody gives a job less than 200 MiB. */
    private static long tenTimesTheNeed(JobReport job) {
        return (long)
                Math.max(200, 10 * Math.max(job.mebibytes("memory_peak_bytes"), job.mebibytes("files_in_use_bytes")));
    }

    /** Each lasts at least the two seconds that advice needs. */
    private static void runAll(Node node, String prefix, UnaryOperator<String> limits) {
        for (List<String> some : Iterables.partition(PROGRAMS.keySet(), 6)) {
            some.stream()
                    .map(name -> node.background("cd %s; exec cgwarden run --job %s %s -- %s"
                            .formatted(
                                    Node.SCRATCH,
                                    prefix + name,
                                    limits.apply(name),
                                    Jobs.bash("set -e; sleep 2.1 & " + PROGRAMS.get(name) + "; wait"))))
                    .toList()
                    .forEach(running -> running.result().ok());
        }
    }
}

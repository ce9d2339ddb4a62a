package org.cgwarden.record.archive;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.report.SampleJob.job;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.cgwarden.model.host.Uid;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Finds jobs among a million records from 600 nodes, and prints how long that takes. It needs 2 GiB of disk. */
@Tag("soak")
@NeedsSandbox
class ArchiveScaleIT {
    private static final int NODES = 600;
    private static final int RECORDS = 1_000_000;
    private static final int USERS = 100;
    private static final int RUNS = 7;
    private static final Uid HEAVY = new Uid(50_000);

    @Test
    void findsOneJobAmongAMillion(@TempDir Path archive) throws IOException {
        Files.setPosixFilePermissions(archive, PosixFilePermissions.fromString("rwxr-xr-x"));
        for (int number = 0; number < NODES; number++) {
            ArchiveNode target = ArchiveNode.prepare(archive, "node" + number);
            for (int job = number; job < RECORDS; job += NODES) {
                // One user owns half of the jobs, and an array with a task on every node.
                int round = job / NODES;
                Uid owner = round % 2 == 0 ? HEAVY : new Uid(HEAVY.value() + 1 + round / 2 % USERS);
                String id = round == 1000 ? "array_" + number : Integer.toString(job);
                target.add(
                        job(id).on("node" + number)
                                .of("u" + owner, owner)
                                .startedLater(job)
                                .record(),
                        false);
            }
        }
        try (Node node = Node.sandbox()) {
            Agent.standard(node).configure("history.archive-dir = \"" + archive + "\"");
            node.sh("useradd --no-log-init -u 50000 heavy && useradd --no-log-init -u 50001 light")
                    .ok();
            System.out.println(
                    "inodes: " + node.sh("find " + archive + " | wc -l").text());
            measure(node, "root", "999999", "job 999999 completed");
            measure(node, "heavy", "999999", "job 999999 completed");
            measure(node, "light", "600", "job 600 completed");
            measure(node, "root", "array", "600 tasks");
            measure(node, "heavy", "array", "600 tasks");
        }
    }

    private static void measure(Node node, String user, String id, String expected) {
        List<String> times = new ArrayList<>();
        for (int run = 0; run < RUNS; run++) {
            Result result = node.as(user, "TIMEFORMAT='%R s, CPU %U + %S s'; time cgwarden report " + id);
            assertThat(result.text()).contains(expected);
            times.add(result.err().strip());
        }
        Collections.sort(times);
        System.out.println("report " + id + " as " + user + ", median of " + RUNS + ": " + times.get(RUNS / 2));
    }
}

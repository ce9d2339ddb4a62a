package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.killLine;
import static org.cgwarden.harness.Jobs.refusal;

import java.time.OffsetDateTime;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.junit.jupiter.api.Test;

/** Prolog, job starter and epilog, in the right order and in wrong ones. */
interface Lifecycle extends OnNode {
    @Test
    default void aRecordHoldsEveryKeyOfTheInterface() {
        jobs().start("keys", "--user ada --queue short --attempt a1 --wall-time 1h");
        JobReport running =
                new JobReport(node().sh("cgwarden status --json keys").json()).expectRunning();
        assertThat(List.of("ended", "exit_status", "limits/pids")).allMatch(running::isNull);
        jobs().exec("keys", bash("hold 8 0; exit 4")).expect(4);

        JobReport job = jobs().end("keys").expectEnded("completed");

        assertThat(Stream.of("job", "attempt", "node", "user", "queue", "slots", "exit_status")
                        .map(job::text))
                .containsExactly("keys", "a1", node().sh("uname -n").text(), "ada", "short", "1", "4");
        assertThat(Stream.of("memory_bytes", "cpu_seconds", "wall_seconds").map(key -> job.number("limits/" + key)))
                .containsExactly(350.0 * JobReport.MIB, 1200.0, 3600.0);
        assertThat(OffsetDateTime.parse(job.text("started"))).isBefore(OffsetDateTime.parse(job.text("ended")));
        assertThat(job.mebibytes("memory_peak_bytes")).isBetween(8.0, 16.0);
        assertThat(job.json().has("memory_resident_bytes") && job.json().has("message"))
                .isTrue();
        assertThat(job.list("warnings")).isEmpty();
        assertThat(jobs().report("keys")).isEqualTo(job);
    }

    @Test
    default void repeatingStartOrEndChangesNothing() {
        long sleeper = jobs().startSleeper("twice", "--memory 64M");
        String started = jobs().report("twice").text("started");
        jobs().start("twice", "--memory 128M");

        assertThat(jobs().isAlive(sleeper)).isTrue();
        JobReport job = jobs().end("twice");
        assertThat(job.text("started")).isEqualTo(started);
        assertThat(job.mebibytes("limits/memory_bytes")).isEqualTo(64);
        assertThat(jobs().isAlive(sleeper)).isFalse();
        jobs().awaitNoCgroups("twice");
        node().sh("cgwarden end --job twice").ok();
        assertThat(agent().history("twice")).hasSize(1);
    }

    @Test
    default void aJobThatNeverBeganCanBeEndedButNotJoined() {
        assertThat(node().sh("cgwarden end --json --job never").text()).isEqualTo("null");
        assertThat(refusal(jobs().exec("never", "echo ran"))).contains("never");
    }

    @Test
    default void aNewAttemptStartsFromZeroAndTheOldOnesLateEpilogLeavesItAlone() {
        long first = jobs().startSleeper("again", "--attempt 1");
        jobs().exec("again", bash("burn 0.6; hold 24 0")).ok();

        long second = jobs().startSleeper("again", "--attempt 2");
        node().sh("cgwarden end --job again --attempt 1").ok();

        node().await().until(() -> !jobs().isAlive(first));
        assertThat(jobs().isAlive(second)).isTrue();
        JobReport job = jobs().end("again");
        assertThat(job.text("attempt")).isEqualTo("2");
        assertThat(job.cpuSeconds()).isLessThan(0.6);
        assertThat(job.mebibytes("memory_peak_bytes")).isLessThan(24);
        assertThat(agent().history("again"))
                .map(json -> json.path("attempt").asText() + " "
                        + json.path("reason").asText().equals("abandoned"))
                .containsExactlyInAnyOrder("1 true", "2 false");
    }

    @Test
    default void aKilledJobStaysClosedUntilItsEpilog() {
        jobs().start("closed", "--memory 32M");
        jobs().exec("closed", "hold 64 0").expect(137);

        Result late = jobs().exec("closed", "echo ran");
        assertThat(killLine(late)).contains("memory limit");
        assertThat(late.out()).isEmpty();
        Running outsider = node().background("exec sleep 3600");
        assertThat(killLine(node().sh("cgwarden attach --job closed --pid " + outsider.pid())))
                .contains("memory limit");
        assertThat(outsider.isDone()).isFalse();
        outsider.signal("KILL");

        jobs().end("closed").expectEnded("memory-limit");
        assertThat(jobs().run("closed", "", "echo ran").text()).isEqualTo("ran");
    }

    @Test
    default void runLeavesNoProcessAndNoCgroup() {
        List<String> seen = jobs().run("tidy", "", bash("setsid sleep 3600 & echo $!; cat /proc/self/cgroup"))
                .lines();

        assertThat(seen).anyMatch(line -> line.contains("/job.tidy."));
        assertThat(jobs().isAlive(Long.parseLong(seen.get(0)))).isFalse();
        jobs().awaitNoCgroups("tidy");
        jobs().report("tidy").expectEnded("completed");
    }

    @Test
    default void aRunWhoseLauncherIsKilledEnds() {
        Running job = jobs().runUntilReady("orphan", "", "sleep 3600 & echo $! ready; wait");
        long sleeper = Long.parseLong(job.soFar().out().replace("ready", "").strip());

        job.signal("KILL");

        assertThat(jobs().awaitEnd("orphan").text("reason")).doesNotContain("limit", "completed");
        assertThat(jobs().isAlive(sleeper)).isFalse();
    }
}

package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Test;

/** A kill names its program, and shows how it got there. */
interface Explanations extends OnNode {
    @Test
    default void growthIsNamedByItsScriptAndDrawn() {
        String script = Node.SCRATCH + "/leak.pl";
        node().write(
                        script,
                        "push(@kept, 'x') and $kept[-1] x= 3 << 20 and select(undef, undef, undef, 0.25) while 1;");
        Result result = jobs().run("leak", "--memory 64M", Jobs.bash("perl " + script + " secret | cat"));

        assertThat(result.expect(137).err())
                .containsPattern("held by perl leak.pl [56][0-9.]+ MiB")
                .containsPattern("memory  [▁-█]+  growing by")
                .contains("next    ask for more memory: --memory 130M");
        JobReport job = jobs().report("leak");
        assertThat(job.json().toString()).doesNotContain("secret");
        assertThat(job.json().get("timeline").size()).isBetween(4, (int) job.number("wall_seconds") * 2 + 2);
        assertThat(node().sh("LC_ALL=C cgwarden report leak").lines())
                .allMatch(line -> line.matches("\\p{ASCII}{0,80}"))
                .anyMatch(line -> line.contains("#  growing by"));
    }

    @Test
    default void aBurstOfSuddenKillsNamesEachProgramAndNeverAnother() {
        int count = node().slowness() > 1 ? 12 : 24;
        node().sh(
                        "cd %s; for n in $(seq %d); do cp $(type -p hold) hog$n; cgwarden run --job burst$n --memory 24M -- sh -c \"./hog$n 99 0; while :; do :; done\"; done; rm hog*"
                                .formatted(Node.SCRATCH, count))
                .ok();

        List<JobReport> burst = jobs().listed("history --reason memory-limit").stream()
                .filter(job -> job.text("job").startsWith("burst"))
                .toList();
        assertThat(burst)
                .hasSize(count)
                .allSatisfy(job -> assertThat(job.json().get("processes").findValuesAsText("name"))
                        .as("%s", job)
                        .isSubsetOf("sh", job.text("job").replace("burst", "hog")));
        assertThat(burst)
                .filteredOn(job -> job.json().at("/processes/0/name").asText().startsWith("hog"))
                .as("%s", burst)
                .hasSizeGreaterThan(count * 3 / 4);
    }

    @Test
    default void cacheThatIsDeletedIsNoNeedAndAFileThatPushesCacheOutIs() {
        assertThat(neededAtAFullLimit("deletes", "truncate -s 120M deletes")).isLessThan(20);
        assertThat(neededAtAFullLimit("spills", "head -c 40M /dev/zero >/dev/shm/spills; rm /dev/shm/spills"))
                .isGreaterThan(35);
    }

    /**
     * In MiB. The job reads a file named {@code id} until cache fills its limit, and then runs the script.
     */
    private double neededAtAFullLimit(String id, String script) {
        String there = "cd " + Node.SCRATCH + "; ";
        jobs().start(id, "--memory 80M");
        jobs().exec(
                        id,
                        Jobs.bash(there
                                + "truncate -s 160M %s; cksum %s; cgwarden status %s; %s; cgwarden status %s"
                                        .formatted(id, id, id, script, id)))
                .ok();
        JobReport job = jobs().end(id);
        node().sh(there + "rm " + id).ok();
        assertThat(job.mebibytes("memory_peak_bytes")).isGreaterThan(75);
        return job.mebibytes("memory_needed_bytes");
    }

    /** The job's usual samples come after 1.3 and 2.3 s, and find only cache. */
    @Test
    default void aFileInATmpfsIsANeedThoughCacheTakesItsPlaceAgain() {
        String script = """
            cd %s; truncate -s 160M stages; cat stages >/dev/null
            burn & sleep 1.4
            head -c 40M /dev/zero >/dev/shm/stages; sleep %s; rm /dev/shm/stages
            cat stages >/dev/null; sleep 0.5; kill $!
            """.formatted(Node.SCRATCH, node().slowness() > 1 ? 2 : 0.5);

        jobs().run("stages", "--memory 80M", Jobs.bash(script)).ok();

        node().sh("rm " + Node.SCRATCH + "/stages").ok();
        JobReport job = jobs().report("stages");
        assertThat(job.mebibytes("memory_samples/fullest/shared_bytes")).isGreaterThan(23);
        assertThat(job.mebibytes("memory_needed_bytes")).isGreaterThan(23);
    }

    @Test
    default void aCpuTimeKillNamesWhoUsedTheTime() {
        Result result = jobs().run(
                        "spent", "--cpu-time " + node().slowness() * 400 + "ms", Jobs.bash("sleep 3600 & burn; true"));

        assertThat(result.expect(137).err()).contains("used by burn", "ask for more CPU time: --cpu-time ");
        JobReport job = jobs().report("spent");
        assertThat(job.number("processes/0/cpu_seconds")).isBetween(job.cpuSeconds() / 2, job.cpuSeconds() + 0.02);
    }

    @Test
    default void aJobThatLostAProcessSaysSoEverywhere() {
        assertThat(jobs().run("bereft", "--memory 32M --on-oom process", Jobs.bash("hold 64 0; true"))
                        .ok()
                        .err())
                .contains("completed, but lost 1 process to an OOM kill");

        jobs().report("bereft").expectEnded("completed");
        assertThat(node().sh("cgwarden history --job bereft").text()).contains("completed (OOM kill)");
    }

    @Test
    default void namesAreAnyTextAndSelectJobs() {
        node().sh(
                        "cgwarden run --job named --name $'=a\\e[2J\\nb' --account physics --qos high -- false; cgwarden run --job other --account physics -- true")
                .ok();

        assertThat(jobs().report("named").text("name")).isEqualTo("=a\033[2J\nb");
        assertThat(node().sh("cgwarden report named; cgwarden history --csv; cgwarden history --summary --by name")
                        .text())
                .contains("=a\\x1b[2J\\x0ab")
                .doesNotContain("\033", ",=a");
        assertThat(jobs().listed("history --account physics")).hasSize(2);
        assertThat(jobs().listed("history --account physics --failed"))
                .isEqualTo(jobs().listed("history --qos high"))
                .hasSize(1);
        assertThat(node().sh("cgwarden history --summary --by account --csv").lines())
                .anyMatch(line -> line.startsWith("physics,2,0,"));
    }
}

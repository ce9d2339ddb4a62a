package org.cgwarden.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Manual;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real Grid Engine, with its own polling off. */
@Tag("schedulers")
class GridEngineIT extends OnCluster<GridEngine> implements Incidents, Owners, Outages {
    private static final int LARGEST_PAGE = 64 << 10;

    @Override
    GridEngine start() {
        return new GridEngine();
    }

    @Override
    void prepare() {
        cluster().startAgent("schedulers.gridengine.enforce-wall-time = true, agent.abandon-after = 1s");
    }

    @Test
    void theManualsFirstKillPrintsWhatTheManualShows() {
        String example = Manual.example("cgwarden-gridengine.7", "console");

        Manual.expectShown(
                example, cluster().asOwner(Manual.typedIn(example).get(0)).err());
    }

    @Test
    void limitsAreReadInGridEnginesUnitsAndMultipliedBySlots() {
        String parallel = cluster().submit("-pe smp 2 -l h_vmem=200m,h_cpu=0:1:0,h_rt=90", "true");
        String tight = cluster().submit("-l h_vmem=64M,h_rss=1G", "echo ran");

        JobReport job = cluster().ended(parallel, "completed");
        assertThat(job.number("limits/memory_bytes")).isBetween(400_000_000.0 - LARGEST_PAGE, 400_000_000.0);
        assertThat(job.number("limits/cpu_seconds")).isEqualTo(120);
        assertThat(job.number("limits/wall_seconds")).isEqualTo(90);
        assertThat(job.text("queue")).isEqualTo("all.q");
        JobReport small = cluster().ended(tight, "completed");
        assertThat(small.mebibytes("limits/memory_bytes")).isEqualTo(64);
        assertThat(small.number("limits/wall_seconds")).isEqualTo(3600);
        assertThat(cluster().output(tight)).startsWith("ran\ncgwarden: job " + tight + " completed");
    }

    @Test
    void cgwardenEnforcesWhatThePollingUsedTo() {
        String wall = cluster().submit("-l h_rt=3 -v SGE_QMASTER_PORT=1,SGE_CELL=none", "sleep 3600");
        String warned = cluster().submit("-l s_rt=2,h_rt=20", "trap 'echo saved; exit 0' USR1; sleep 3600");
        String unprepared = cluster().submit("-l s_rt=2,h_rt=20", "sleep 3600");
        String memory = cluster().submit("-l h_vmem=100M", "hold 60 3600 & hold 60 3600; sleep 3600");
        String cpu = cluster().submit("-l h_cpu=2", "exec burn");

        cluster().ended(wall, "wall-time-limit");
        assertThat(cluster().output(wall)).contains("wall time limit of 3 s");
        assertThat(cluster().ended(warned, "completed").number("wall_seconds")).isBetween(2.0, 19.0);
        assertThat(cluster().output(warned)).contains("saved");
        cluster().ended(unprepared, "wall-time-limit");
        assertThat(cluster().output(unprepared)).contains("died of the signal that warned");
        cluster().ended(memory, "memory-limit");
        cluster().ended(cpu, "cpu-time-limit");
    }

    @Test
    void adviceUnderHVmemNamesTheAddressSpaceAndCanBePasted() {
        String java = cluster().submit("-l h_vmem=1G", System.getProperty("java.home") + "/bin/java -version");
        String script = cluster()
                .script("#!/bin/bash\n#$ -l h_vmem=100M\nPATH=" + Node.PATH + "\nhold 60 1 & hold 60 1; wait\n");
        String killed = cluster().submitFile("", script);

        assertThat(cluster().output(java).replaceAll("\\s+", " "))
                .contains("h_rss in place of h_vmem", "address space to 1 GiB");
        assertThat(cluster().output(killed)).contains("-l h_vmem=200M");
        cluster().ended(cluster().submitFile("-l h_vmem=200M", script), "completed");
    }

    @Test
    void aKilledJobFailsEvenIfItsShellReturnsZero() {
        String id = cluster().submit("-l h_rss=64M", "hold 200 0; exit 0");

        cluster().ended(id, "memory-limit");
        assertThat(cluster().hasFailed(id)).isTrue();
    }

    @Test
    void theStarterPicksTheShellAsGridEngineWould() {
        cluster().node.write(Node.SCRATCH + "/.login", "setenv GREETING hello\n");
        String tcsh = cluster().script("#!/bin/false\nset words = (a b)\necho $words[2] $GREETING $1\n");
        Map<String, String> expected = Map.of(
                cluster().submitFile("-S /bin/tcsh", tcsh + " 'x  y'"), "b hello x y\n",
                cluster().submitFile("-b y", "'echo a | tr a b'"), "b\n",
                cluster().submitFile("-b y -shell no", "/bin/echo 'a | $b'"), "a | $b\n",
                cluster().submitFile("-v 'PATH=/bin:/mine'", cluster().script("#!\necho $0 | grep -c job_scripts\n")),
                        "1\n");

        expected.forEach((id, text) -> assertThat(cluster().output(id)).contains(text + "cgwarden: job " + id));
    }

    @Test
    void qrshRunsInsideAJobAndHearsOfAKill() {
        Result piped = cluster().asOwner("echo abc | qrsh -pe smp 2 'tr a-c x-z | rev; echo $CGWARDEN_SLOTS; exit 3'");
        assertThat(piped.expect(3).out() + piped.err()).isEqualTo("zyx\n2\n");

        Result killed = cluster().asOwner("qrsh -l h_rss=64M " + Node.WORKLOADS + "/hold 200 3600");
        assertThat(killed.expect(137).err()).contains("killed: memory limit of 64 MiB");
    }

    @Test
    void aTaskAddedWithQrshInheritJoinsItsJob() {
        String id = cluster().submit("-pe smp 2", "qrsh -inherit node1 " + Node.WORKLOADS + "/burn 0.5");

        assertThat(cluster().ended(id, "completed").cpuSeconds()).isGreaterThan(0.5);
    }

    @Test
    void aWarningSignalReachesTheJobAndNotOnlyItsStarter() {
        String id = cluster()
                .submitUntilReady("-notify", "trap 'echo saved; exit 0' USR2; echo ready; while :; do sleep 0.2; done");
        cluster().cancel(id);

        assertThat(cluster().output(id)).contains("saved");
        cluster().ended(id, "ended-by-scheduler");
    }

    @Test
    void aJobThatAddsLinesToItsOwnConfigIsRefused() {
        String id = cluster().submitFile("-l h_rss=64M", cluster().script("#!\necho ran\n") + " $'x\\nh_rss=9G'");

        assertThat(cluster().output(id)).contains("\"h_rss\" twice").doesNotContain("ran\n");
        assertThat(cluster().hasFailed(id)).isTrue();
    }

    @Test
    void absurdLimitsCostOnlyTheJobThatAskedForThem() {
        List<String> ids = Stream.of(
                        "h_rss=1",
                        "h_rss=0",
                        "h_rss=64M,h_fsize=0",
                        "h_rss=64M,h_cpu=0",
                        "h_rss=64M,h_cpu=999999999 -pe smp 2",
                        "h_rss=64M,h_vmem=8M")
                .map(limits -> cluster().submit("-l " + limits, "exec hold 200 0"))
                .toList();

        assertThat(ids).allSatisfy(id -> {
            assertThat(cluster().output(id).lines()).doesNotContain("200");
            assertThat(cluster().hasFailed(id)).isTrue();
        });
    }

    @Test
    void aRescheduledJobStartsFromZero() {
        String id = cluster().submit("-l h_cpu=2", "burn 1.2; [ $RESTARTED = 0 ] && exit 99; exit 0");

        assertThat(cluster().ended(id, "completed").cpuSeconds()).isBetween(1.2, 1.6);
        assertThat(cluster().agent.history(id))
                .map(job -> job.path("attempt").asText())
                .hasSize(2)
                .doesNotHaveDuplicates();
    }

    @Test
    void gridEnginesOwnLimitOnAProcessIsNamedEvenIfItStrikesFirst() {
        String script = cluster().submit("-l h_cpu=2", "burn; exit $?");
        String early = cluster().submit("-l h_cpu=2", "burn 0.8; burn 0.8; sh -c 'kill -KILL $$'; exit $?");
        String unrelated = cluster().submit("-l h_cpu=2", "kill -KILL $$");

        cluster().ended(script, "cpu-time-limit");
        cluster().ended(early, "cpu-time-limit");
        assertThat(cluster().output(early)).contains("CPU time limit of 2 s probably reached");
        cluster().ended(unrelated, "signalled");
    }

    @Test
    void theSoftCpuLimitCoversTheWholeJob() {
        String id = cluster().submit("-l s_cpu=1", "trap 'echo warned; exit 0' XCPU; while :; do burn 0.2; done");

        assertThat(cluster().ended(id, "completed").cpuSeconds()).isBetween(1.0, 2.0);
        assertThat(cluster().output(id)).contains("warned");
    }
}

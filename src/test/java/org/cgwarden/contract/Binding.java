package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.cgwarden.harness.Jobs.bash;
import static org.cgwarden.harness.Jobs.refusal;

import org.cgwarden.harness.Result;
import org.cgwarden.model.CpuSet;
import org.junit.jupiter.api.Test;

/** Which CPUs a job gets, as the kernel and the job's programs see it. */
interface Binding extends OnNode {
    @Test
    default void aJobThatSharesACpuMovesAsSoonAsOneIsFree() {
        int cpus = cpusOfNode().size();
        String small = jobs().cpusOf(jobs().startSleeper("small", "--slots 1"));
        CpuSet rest = CpuSet.parse(jobs().cpusOf(jobs().startSleeper("rest", "--slots " + (cpus - 1))));
        assertThat(rest.size()).isEqualTo(cpus - 1);
        assertThat(rest.contains(Integer.parseInt(small))).isFalse();

        long latecomer = jobs().startSleeper("latecomer", "--slots 1");
        String shared = jobs().cpusOf(latecomer);
        boolean besideSmall = shared.equals(small);
        jobs().end(besideSmall ? "rest" : "small");

        node().await()
                .untilAsserted(() -> assertThat(jobs().cpusOf(latecomer))
                        .isNotEqualTo(shared)
                        .matches("[0-9]+"));
        assertThat(jobs().report("latecomer").text("cpus")).isEqualTo(jobs().cpusOf(latecomer));
    }

    @Test
    default void aJobCannotWidenItsCpus() {
        Result result = jobs().run(
                        "widens",
                        "--slots 1",
                        "taskset -c " + cpusOfNode() + " grep Cpus_allowed_list /proc/self/status");

        assertThat(result.text())
                .endsWith("\t" + jobs().report("widens").text("cpus"))
                .matches(".*\t[0-9]+");
    }

    @Test
    default void theCallersAffinityIsNotInherited() {
        String script = "taskset -c %s cgwarden run --slots 2 -- env -u OMP_NUM_THREADS nproc".formatted(firstCpu());

        assertThat(node().sh(script).text()).isEqualTo("2");
    }

    @Test
    default void cpusNamedByTheCallerAreTheOnesGranted() {
        String last = cpusOfNode().toString().replaceFirst(".*[-,]", "");

        assertThat(jobs().cpusOf(jobs().startSleeper("chosen", "--cpus " + last)))
                .isEqualTo(last);
        assertThat(jobs().report("chosen").number("slots")).isEqualTo(1);
    }

    @Test
    default void reservedCpusGoToNoJobAndAFullNodeCanRefuse() {
        int cpus = cpusOfNode().size();
        String reserved = firstCpu();
        withConfiguration("cores { reserved = \"" + reserved + "\", when-full = refuse }", () -> {
            CpuSet granted = CpuSet.parse(jobs().cpusOf(jobs().startSleeper("fills", "--slots " + (cpus - 1))));
            assertThat(granted.size()).isEqualTo(cpus - 1);
            assertThat(granted.contains(Integer.parseInt(reserved))).isFalse();

            assertThat(refusal(jobs().run("excess", "--slots 1", "echo ran"))).contains("free");
            jobs().end("fills");
            assertThat(jobs().run("excess", "--slots 1", "echo ran").text()).isEqualTo("ran");
        });
    }

    @Test
    default void programsLearnTheJobsSizeButTheOwnersOwnSettingStands() {
        String show = bash(
                "echo $CGWARDEN_JOB $CGWARDEN_SLOTS $CGWARDEN_CPUS $OMP_NUM_THREADS $MKL_NUM_THREADS $OPENBLAS_NUM_THREADS");
        Result result = node().sh("cgwarden run --job sized --slots 2 -- " + show);
        assertThat(result.text()).isEqualTo("sized 2 " + jobs().report("sized").text("cpus") + " 2");
        assertThat(node().sh("OMP_NUM_THREADS=1 cgwarden run --slots 2 -- " + show)
                        .text())
                .matches("\\S+ 2 \\S+ 1");

        withConfiguration(
                "environment.thread-variables = [OMP_NUM_THREADS, MKL_NUM_THREADS, OPENBLAS_NUM_THREADS]",
                () -> assertThat(node().sh("MKL_NUM_THREADS=7 cgwarden run --slots 2 -- " + show)
                                .text())
                        .endsWith(" 2 7 2"));
    }

    private CpuSet cpusOfNode() {
        return CpuSet.parse(jobs().cpusOf(agent().process().pid()));
    }

    private String firstCpu() {
        return cpusOfNode().toString().replaceFirst("[-,].*", "");
    }
}

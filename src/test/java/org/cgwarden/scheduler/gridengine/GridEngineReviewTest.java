package org.cgwarden.scheduler.gridengine;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.config.ConfigDir;
import org.cgwarden.config.Settings;
import org.cgwarden.harness.Project;
import org.cgwarden.scheduler.SchedulerReview.Findings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GridEngineReviewTest {
    private static final String HOOKS = """
            prolog          root@%1$s/prolog \\
                            $job_id
            starter_method  %1$s/starter
            epilog          root@%1$s/epilog
            """.formatted(Project.ROOT.resolve("conf/gridengine"));

    private final FakeMaster master = new FakeMaster();
    private final ConfigDir directory;

    GridEngineReviewTest(@TempDir Path directory) {
        this.directory = new ConfigDir(directory);
        master.answer("qconf -sconf", "#global:\nprolog none\nexecd_params none\n");
        master.refuse("qconf -sconf node1", "configuration node1 not defined\n");
        master.answer("qconf -sq *@node1", "qname all.q\n" + HOOKS);
        master.answer("qconf -sql", "all.q\nelsewhere.q\n");
    }

    private Findings review(String configuration) {
        return new GridEngineReview(master, () -> "node1", () -> Optional.of(Map.of()))
                .review(directory.load(configuration))
                .orElseThrow();
    }

    @Test
    void aGoodSetUpGetsNoWarningAndHasTheClustersQueues() {
        assertThat(review("").warnings()).isEmpty();
        assertThat(review("").queues()).containsExactlyInAnyOrder("all.q", "elsewhere.q");
    }

    @Test
    void withoutItsDaemonNothingIsAsked() {
        assertThat(new GridEngineReview(master, () -> "node1", Optional::empty).review(Settings.builtIn()))
                .isEmpty();
        assertThat(master.asked).isEmpty();
    }

    @Test
    void eachFaultOfTheHooksNamesItsQueues() {
        master.answer(
                "qconf -sq *@node1",
                "qname a.q\nprolog NONE\nqname b.q\nqname c.q\n"
                        + HOOKS.replaceFirst("root@", "").replace("/starter", "/absent"));

        assertThat(review("").warnings())
                .satisfiesExactly(
                        warning -> assertThat(warning).contains("in a.q, b.q: none of cgwarden's hooks"),
                        warning -> assertThat(warning).contains("in c.q: prolog does not run as root"),
                        warning -> assertThat(warning).contains("in c.q: starter_method does not lead"));
    }

    @Test
    void aQueueWithoutAPrologHasTheHosts() {
        master.answer("qconf -sconf node1", HOOKS);
        master.answer("qconf -sq *@node1", "qname all.q\n" + HOOKS + "prolog NONE\nepilog NONE\n");

        assertThat(review("").warnings()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"none, true, still polls", "'A=1,pdc_interval=never', false, nothing enforces h_rt"})
    void exactlyOneMustEnforceTheWallLimit(String params, boolean takesOver, String expected) {
        master.answer("qconf -sconf node1", "execd_params " + params);
        String key = "schedulers.gridengine.enforce-wall-time = ";

        assertThat(review(key + takesOver).warnings())
                .singleElement()
                .asString()
                .contains(expected);
        assertThat(review(key + !takesOver).warnings()).isEmpty();
    }

    @Test
    void aMasterThatFailsIsAskedOnceAndNothingIsGuessed() {
        master.refuse("qconf -sconf", "unable to contact qmaster");

        Findings findings = review("");

        assertThat(findings.warnings()).singleElement().asString().contains("not checked", "unable to contact");
        assertThat(findings.queues()).isNull();
        assertThat(master.asked).hasSize(1);
    }
}

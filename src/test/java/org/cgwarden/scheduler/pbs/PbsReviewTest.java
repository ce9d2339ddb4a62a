package org.cgwarden.scheduler.pbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.cgwarden.config.ConfigDir;
import org.cgwarden.config.Settings;
import org.cgwarden.harness.Manual;
import org.cgwarden.harness.Project;
import org.cgwarden.scheduler.Fixtures;
import org.cgwarden.scheduler.SchedulerReview.Findings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PbsReviewTest {
    /** As OpenPBS 23.06 wrote it after the manual's lines. */
    private static final String HOOK = """
            hook_name=cgwarden
            event=execjob_begin,execjob_epilogue,execjob_end,execjob_preterm,execjob_launch,execjob_attach,\
            execjob_abort,execjob_postsuspend,execjob_preresume
            order=1000
            alarm=60
            """;

    private final Fixtures commands = new Fixtures();
    private final ConfigDir home;

    PbsReviewTest(@TempDir Path directory) throws IOException {
        Path conf = Project.ROOT.resolve("conf");
        home = new ConfigDir(directory)
                .with("pbs.conf", "PBS_START_MOM=1\nPBS_EXEC=\nPBS_HOME=" + directory + "\n")
                .with("mom_priv/hooks/pbs_cgroups.PY", "import pbs\n")
                .with("mom_priv/hooks/pbs_cgroups.HK", "enabled=false\norder=100\n")
                .with("mom_priv/hooks/cgwarden.HK", HOOK)
                .with(
                        "mom_priv/hooks/cgwarden.PY",
                        Files.readString(conf.resolve("pbs/hook.py"))
                                .replace("/usr/lib/cgwarden/conf", conf.toString()));
    }

    private Optional<Findings> review() {
        return new PbsReview(Map.of("PBS_CONF_FILE", home.path() + "/pbs.conf"), commands).review(Settings.builtIn());
    }

    @Test
    void aGoodSetUpGetsNoWarningAndASilentServerNoQueues() {
        assertThat(review().orElseThrow().queues()).isNull();

        commands.answer("qstat", 0, "Queue: workq\n    queue_type = Execution\n\nQueue: short\n");
        assertThat(review().orElseThrow().warnings()).isEmpty();
        assertThat(review().orElseThrow().queues()).containsExactlyInAnyOrder("workq", "short");
    }

    @Test
    void theManualsLinesGetNoWarning() {
        String settings = Manual.example("cgwarden-openpbs.7", "qmgr")
                .replaceAll("(?m)^(create|import) .*\n|^set hook cgwarden |[ \"]", "");
        home.with("mom_priv/hooks/cgwarden.HK", settings);

        assertThat(review().orElseThrow().warnings()).isEmpty();
    }

    @Test
    void aHostThatRunsNoJobsIsNotReviewed() {
        home.with("pbs.conf", "PBS_START_MOM=0\nPBS_HOME=" + home.path());

        assertThat(review()).isEmpty();
    }

    @Test
    void aSitesEpilogueIsNotMissedWhereAnotherHookHasItsEvent() {
        home.with("mom_priv/epilogue", "")
                .with("mom_priv/hooks/site.PY", "")
                .with("mom_priv/hooks/site.HK", "event=execjob_epilogue\n");

        assertThat(review().orElseThrow().warnings()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            hooks/cgwarden.HK    | enabled=false                   | no enabled hook of cgwarden's
            hooks/cgwarden.HK    | event=execjob_begin             | add execjob_launch,execjob_attach
            hooks/cgwarden.HK    | user=pbsuser                    | set user=pbsadmin
            hooks/cgwarden.HK    | fail_action=offline_vnodes      | set fail_action=none
            hooks/cgwarden.HK    | alarm=30                        | set alarm=60
            hooks/cgwarden.PY    | EVENT = "/none/conf/pbs/event"  | which this node lacks
            hooks/pbs_cgroups.HK | order=100                       | neither limits nor counts
            hooks/pbs_cgroups.HK | order=1000                      | takes jobs out of cgwarden's cgroups
            epilogue             | true                            | keeps PBS from running
            config               | $enforce mem                    | remove $enforce mem
            """)
    void eachFaultIsNamedWithItsRemedy(String file, String line, String warning) {
        home.with("mom_priv/" + file, (file.endsWith("cgwarden.HK") ? HOOK : "") + line + "\n");

        assertThat(review().orElseThrow().warnings()).singleElement().asString().contains(warning);
    }
}

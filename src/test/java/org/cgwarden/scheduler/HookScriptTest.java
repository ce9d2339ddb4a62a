package org.cgwarden.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import org.apache.commons.io.FileUtils;
import org.cgwarden.harness.Project;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** In the tables, CONF is cgwarden's directory of hooks, SITE is a site's own, and ~ is a line break. */
class HookScriptTest {
    private static final HookScript PROLOG = new HookScript("Prolog", "slurm/prolog", "start");

    private final Path conf;
    private final Path site;

    HookScriptTest(@TempDir Path directory) throws IOException {
        conf = directory.resolve("conf");
        FileUtils.copyDirectory(
                Project.ROOT.resolve("conf").toFile(), conf.toFile(), null, true, StandardCopyOption.COPY_ATTRIBUTES);
        site = Files.createDirectory(directory.resolve("site"));
        Files.createDirectories(site.resolve("slurm"));
        Files.createDirectories(site.resolve("prolog.d"));
        Files.createSymbolicLink(site.resolve("prolog.d/50-limits"), conf.resolve("slurm/prolog"));
        script("slurm/prolog", Files.readString(conf.resolve("slurm/prolog")));
        Files.writeString(site.resolve("library"), spelt("CONF/slurm/prolog"));
    }

    private String spelt(String text) {
        return text.replace("~", "\n").replace("CONF", conf.toString()).replace("SITE", site.toString());
    }

    private void script(String name, String text) throws IOException {
        Files.setPosixFilePermissions(
                Files.writeString(site.resolve(name), text), PosixFilePermissions.fromString("rwxr-xr-x"));
    }

    @ParameterizedTest
    @CsvSource({
        "CONF/slurm/prolog, IN_PLACE",
        "SITE/prolog.d/50-limits, IN_PLACE",
        "SITE/prolog.d/*, IN_PLACE",
        "SITE/prolog.d/9*, NONE",
        "SITE/prolog.d/[, NONE",
        "CONF/slurm/epilog, NONE",
        "CONF/gridengine/prolog, NONE",
        "SITE/slurm/prolog, NONE",
        "SITE/absent/slurm/prolog, NONE",
        "/bin/true, NONE",
        "/dev/zero, NONE",
        "'', NONE"
    })
    void aSettingLeadsToTheHookItselfOrALinkButNotToACopy(String setting, HookScript.Reach expected) {
        assertThat(PROLOG.reachFrom(spelt(setting))).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '!', textBlock = """
            true~exec CONF/slurm/prolog                                 ! IN_PLACE
            true~exec \\~ "CONF/slurm/prolog"                           ! IN_PLACE
            CONF/slurm/prolog || true                                   ! AS_CHILD
            true~# CONF/slurm/prolog                                    ! NONE
            dir=/opt/cgwarden/conf~exec "${dir}"/slurm/prolog           ! IN_PLACE
            exec $other/slurm/prolog                                    ! NONE
            for each in SITE/prolog.d/*; do $each; done                 ! AS_CHILD
            run-parts "$(dirname "$0")/prolog.d"                        ! AS_CHILD
            . SITE/library                                              ! AS_CHILD
            cat SITE/library                                            ! NONE
            SITE/own; ls /                                              ! NONE
            /usr/bin/cgwarden start --hook --from slurm                 ! IN_PLACE
            /usr/bin/cgwarden end --hook --from slurm                   ! NONE
            """)
    void aSitesScriptIsFollowed(String text, HookScript.Reach expected) throws IOException {
        script("own", "#!/bin/sh\n" + spelt(text) + "\n");

        assertThat(PROLOG.reachFrom(spelt("SITE/own"))).isEqualTo(expected);
    }
}

package org.cgwarden.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Skips;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The .rpm is inspected with rpm itself, and held against the .deb, which a guest installs. */
class RpmIT {
    private String rpm;

    @BeforeEach
    void findPackage() {
        rpm = Packages.built(".rpm").toString();
        Skips.unless(
                Project.run("sh", "-c", "command -v rpm").status() == 0, "the .rpm's test", "rpm is not installed");
    }

    @Test
    void itsDigestsHold() {
        assertThat(Project.run("rpm", "--checksig", rpm).text()).endsWith("digests OK");
    }

    @Test
    void itHoldsTheFilesOfTheDebWithTheSameModes() {
        List<String> inDeb = Project.run(
                        "sh",
                        "-c",
                        "dpkg-deb --contents \"$0\" | awk '/^-/ { print $1, $2, substr($6, 2) }'",
                        Packages.built(".deb").toString())
                .lines();

        assertThat(files("%{FILEMODES:perms} %{FILEUSERNAME}/%{FILEGROUPNAME} %{FILENAMES}"))
                .filteredOn(line -> line.startsWith("-"))
                .containsExactlyInAnyOrderElementsOf(inDeb)
                .contains(
                        "-rwxr-xr-x root/root /usr/lib/cgwarden/bin/cgwarden",
                        "-rwxr-xr-x root/root /usr/lib/cgwarden/conf/plain/prolog",
                        "-rwxr-xr-x root/root /usr/lib/cgwarden/conf/pbs/event",
                        "-rw-r--r-- root/root /usr/lib/cgwarden/conf/pbs/hook.py",
                        "-rw-r--r-- root/root /usr/lib/systemd/system/cgwarden.service",
                        "-rw-r--r-- root/root /usr/share/man/man1/cgwarden.1.gz",
                        "-rw-r--r-- root/root /usr/share/bash-completion/completions/cgwarden");
        assertThat(files("%{FILENAMES} %{FILELINKTOS}")).contains("/usr/bin/cgwarden ../lib/cgwarden/bin/cgwarden");
    }

    @Test
    void itOwnsNoDirectoryOfTheSystems() {
        assertThat(files("%{FILENAMES}")).allMatch(path -> path.contains("cgwarden"));
    }

    @Test
    void anUpgradeKeepsEditedConfigurationAndRestartsTheAgent() {
        assertThat(files("%{FILEFLAGS:fflags} %{FILENAMES}")).contains("cn /etc/cgwarden/cgwarden.conf");
        assertThat(Project.run("rpm", "-qp", "--queryformat", "%{POSTUN}", rpm).text())
                .contains("try-restart cgwarden.service");
    }

    private List<String> files(String format) {
        return Project.run("rpm", "-qp", "--queryformat", "[" + format + "\\n]", rpm)
                .lines();
    }
}

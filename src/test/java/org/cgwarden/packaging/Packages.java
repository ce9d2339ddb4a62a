package org.cgwarden.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Skips;

/** What {@code mvn package} has built. */
public final class Packages {
    private static final Path TARGET = Project.ROOT.resolve("target");

    private Packages() {}

    public static Path built(String suffix) {
        Skips.unless(
                !Boolean.getBoolean("quick"), "a test of the " + suffix, "it needs the packages: add -Dquick=false");
        List<File> found = FileUtils.listFiles(TARGET.toFile(), null, false).stream()
                .filter(file -> file.getName().endsWith(suffix))
                .toList();
        assertThat(found).hasSize(1);
        return found.get(0).toPath();
    }

    /** An installed Java of that version, without which the test is skipped. */
    static String javaHome(int version) {
        String home = Project.run(
                        "sh",
                        "-c",
                        "grep -ls '^JAVA_VERSION=\"" + version + "[.\"]' /usr/lib/jvm/*/release | head -n 1")
                .text()
                .replaceFirst("/release$", "");
        Skips.unless(!home.isEmpty(), "the test on Java " + version, "none is installed under /usr/lib/jvm");
        return home;
    }

    /** The .deb as its next release might be: a higher version, and a changed sample configuration. */
    public static Path laterDeb() {
        String script = """
                rm -rf "$2"; mkdir "$2"; cd "$2"
                dpkg-deb --raw-extract "$1" root
                sed -i 's/^Version: .*/&+later/' root/DEBIAN/control
                echo '# later' >>root/etc/cgwarden/cgwarden.conf
                dpkg-deb -Znone --root-owner-group --build root cgwarden.deb
                """;
        Path directory = TARGET.resolve("later-release");
        Project.run("sh", "-ec", script, "sh", built(".deb").toString(), directory.toString())
                .ok();
        return directory.resolve("cgwarden.deb");
    }
}

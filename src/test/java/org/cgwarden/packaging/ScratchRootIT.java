package org.cgwarden.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Skips;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Each package is installed, verified and erased in a root that holds busybox, libc and at most one Java. */
@NeedsSandbox
@Tag("long")
class ScratchRootIT {
    private static final String ROOT = Node.HOME + "/root";
    private static final String LIB = ROOT + "/usr/lib/cgwarden/lib";
    private static final int BUILDS_JAVA = Runtime.version().feature();

    enum Format {
        RPM(".rpm", "rpm --root " + ROOT + " --dbpath /db --nodeps", "--upgrade --replacepkgs", "--erase"),
        DEB(".deb", "dpkg --root " + ROOT + " --force-depends", "--install", "--purge");

        private final String suffix;
        private final String tool;
        private final String install;
        private final String erase;

        Format(String suffix, String tool, String install, String erase) {
            this.suffix = suffix;
            this.tool = tool;
            this.install = install;
            this.erase = erase;
        }
    }

    private Node node;

    @BeforeEach
    void makeRoot() {
        Skips.unless(
                Project.run("sh", "-c", "command -v rpm && command -v busybox").status() == 0,
                "the test in a scratch root",
                "it needs rpm and busybox-static");
        node = Node.sandbox();
        node.sh("""
                set -e; mkdir %s; cd $_
                mkdir -p bin tmp etc var/lib/dpkg
                cp /etc/passwd /etc/group etc; cp "$(command -v busybox)" bin
                chroot . /bin/busybox --install -s /bin; rm -f bin/{rpm,dpkg}*
                for shared in /proc /dev /lib/*-linux-gnu /lib64 /etc/java-*; do
                  [ ! -d $shared ] || mount --mkdir --bind -o ro $shared .$shared
                done
                """.formatted(ROOT)).ok();
    }

    @AfterEach
    void halt() {
        if (node != null) {
            node.close();
        }
    }

    @ParameterizedTest
    @EnumSource
    void onAnotherJavaTheClassArchiveIsRemade(Format format) {
        provideJava(Packages.javaHome(BUILDS_JAVA == 25 ? 17 : 25));

        install(format);

        verify(format);
        assertThat(sourceOfMainClass()).contains("shared objects file");
        erase(format);
    }

    /** The .rpm gives the jars new times, so that even here its own archive does not fit. */
    @ParameterizedTest
    @CsvSource({"DEB, false", "RPM, true"})
    void onTheBuildsJavaAStaleArchiveGivesWayToOneThatFits(Format format, boolean remade) {
        provideJava(Packages.javaHome(BUILDS_JAVA));
        node.write(LIB + "/local.jsa", "made for an earlier release");

        install(format);

        assertThat(node.exists(LIB + "/local.jsa")).isEqualTo(remade);
        assertThat(sourceOfMainClass()).contains("shared objects file");
    }

    @ParameterizedTest
    @EnumSource
    void withoutJavaThePackageInstallsAndSaysSo(Format format) {
        assertThat(install(format).err()).contains("no Java 17 or later is installed");

        verify(format);
        erase(format);
    }

    private void provideJava(String home) {
        node.sh("mount --mkdir --bind -o ro " + Node.quote(home) + " " + ROOT + "/usr/lib/jvm/only")
                .ok();
    }

    private Result install(Format format) {
        String file = Node.quote(Packages.built(format.suffix).toString());
        Result result = node.sh(format.tool + " " + format.install + " " + file).ok();
        assertThat(result.err()).doesNotContain("scriptlet failed");
        return result;
    }

    private void verify(Format format) {
        assertThat(node.sh(format.tool + " --verify cgwarden").text()).isEmpty();
    }

    private void erase(Format format) {
        node.sh(format.tool + " " + format.erase + " cgwarden").ok();
        assertThat(node.sh("cd " + ROOT + " && find . -xdev -path '*cgwarden*' -not -path './usr/lib/jvm/*'")
                        .lines())
                .isEmpty();
    }

    /** As the installed launcher starts Java. */
    private String sourceOfMainClass() {
        return node.sh("""
                cp -p %1$s/jvm.options /run/options; echo -Xlog:class+load >>%1$s/jvm.options
                env -u JAVA_HOME chroot %2$s /usr/bin/cgwarden --version | grep 'org.cgwarden.Main source'
                cp -p /run/options %1$s/jvm.options
                """.formatted(LIB, ROOT)).text();
    }
}

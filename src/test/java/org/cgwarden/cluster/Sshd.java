package org.cgwarden.cluster;

import static org.cgwarden.harness.Node.quote;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;

/** Debian's sshd, from test-resources/with-sshd, with the PAM lines that cgwarden-logins(7) gives. */
record Sshd(Node node) {
    static final String HOME = "/var/lib/cgwarden-sshd";
    static final String PAM = "/etc/pam.d/sshd";

    /** A script that prints the id of the job whose cgroups it is in, or "outside". */
    static final String WHERE =
            "sed -n 's,.*/job[.]\\([^.]*\\)[.].*,\\1,p' /proc/self/cgroup | sort -u | grep . || echo outside";

    private static final String SCRIPT = Project.RESOURCES.resolve("with-sshd").toString();

    /** The host's folder with the server, which a guest must share. */
    static String files() {
        return Project.run(SCRIPT, "--fetch").text();
    }

    static Sshd start(Node node) {
        node.sh("SSHD_FILES=" + quote(files()) + " " + quote(SCRIPT) + " --here true")
                .ok();
        String pam = node.read(PAM);
        for (String phase : new String[] {"account", "session"}) {
            String shared = "@include common-" + phase + "\n";
            pam = pam.replace(shared, shared + manual(node, phase + " +\\S.* pam_.*"));
        }
        node.write(PAM, pam);
        return new Sshd(node);
    }

    /** The manual's lines that fit the pattern, for the tests' copy of the hooks. */
    static String manual(Node node, String line) {
        String page = node.read(Project.ROOT + "/man/cgwarden-logins.7.adoc");
        StringBuilder lines = new StringBuilder();
        for (Matcher found = Pattern.compile("(?m)^" + line + "\n").matcher(page); found.find(); ) {
            lines.append(found.group().replace("/usr/lib/cgwarden/conf", Cluster.CONF));
        }
        return lines.toString();
    }

    /** The client's command for a script that is to run on this node. */
    static String ssh(String options, String script) {
        return "ssh " + options + " " + quote("PATH=" + Node.PATH + "; " + script);
    }

    @CanIgnoreReturnValue
    Result login(String user, String script) {
        return node.as(user, ssh("127.0.0.1", script));
    }

    /** Returns once the script has printed "ready". */
    Running loginUntilReady(String user, String script) {
        return node.background(Node.asUser(user, ssh("127.0.0.1", script))).awaitOutput("ready");
    }

    String jobOfLogin(String user) {
        return login(user, WHERE).text();
    }

    /** Fails unless the gate refuses the user, and gives what they were told. */
    @CanIgnoreReturnValue
    String refusalOf(String user) {
        return login(user, "true").expect(255).err();
    }
}

package org.cgwarden.guest;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Skips;

/** Boots emulated nodes with test-resources/guest. A class that does so carries the tag {@value #TAG}. */
public final class Guest {
    public static final String TAG = "guest";

    private static final int SLOWNESS = 10;

    private Guest() {}

    /** The project is shared read-only at its own path. The options are those of the script. */
    public static Node boot(String... options) {
        Skips.unless(Project.run("id", "-u").text().equals("0"), "a test in a guest", "building its image needs root");
        List<String> command =
                new ArrayList<>(List.of(Project.RESOURCES.resolve("guest").toString()));
        command.addAll(List.of(options));
        command.addAll(List.of("--timeout", "3000", "--share", Project.ROOT.toString()));
        // The class archive, which halves an agent's slow start, fits only this host's Java and the build's own jars.
        command.addAll(List.of("--share", hostsJava(), "--"));
        Node node = Node.start(command, Map.of(), SLOWNESS);
        node.sh("mount --bind " + Node.quote(Project.TREE + "/lib") + " " + Node.TREE + "/lib")
                .ok();
        return node;
    }

    private static String hostsJava() {
        return Project.run("realpath", "/usr/lib/jvm/default-java").text();
    }
}

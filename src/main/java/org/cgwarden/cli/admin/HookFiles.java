package org.cgwarden.cli.admin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.base.Ascii;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds why a program that a pam_exec line names cannot work as a hook of cgwarden's. */
final class HookFiles {
    private static final int HEAD_BYTES = 4096;

    private HookFiles() {}

    static boolean isExecutable(String program) {
        File file = new File(program);
        return file.isFile() && file.canExecute();
    }

    static boolean looksLikeOurs(String program) {
        return program.contains("/conf/pam/") || Ascii.toLowerCase(program).contains("cgwarden");
    }

    /**
     * The file that a copied hook lacks: a hook finds its other files from its real path. Empty for any other program.
     */
    static Optional<Path> lackedBy(String program) {
        if (!isExecutable(program)) {
            return Optional.empty();
        }
        try (InputStream text = Files.newInputStream(Path.of(program))) {
            if (!new String(text.readNBytes(HEAD_BYTES), ISO_8859_1).contains("${cgw_self%/*}/login.bash")) {
                return Optional.empty();
            }
            Path hook = Path.of(program).toRealPath();
            return Stream.of("login.bash", "../hooks.bash", "../gridengine/shepherd.bash", "../../bin/cgwarden")
                    .map(name -> hook.resolveSibling(name).normalize())
                    .filter(file -> !Files.exists(file))
                    .findFirst();
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }
}

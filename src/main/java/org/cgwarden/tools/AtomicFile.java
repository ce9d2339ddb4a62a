package org.cgwarden.tools;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import org.apache.commons.io.function.IOConsumer;

/**
 * Replaces a file by renaming a draft over it, so that a reader finds either the whole old text or the whole new text.
 */
public final class AtomicFile {
    /** The ending of a draft's name. A writer that is killed leaves its draft behind. */
    public static final String DRAFT_SUFFIX = ".new";

    private AtomicFile() {}

    /** Does not wait for the disk, so the text survives the writer's death but perhaps not a power cut. */
    public static void replace(Path file, byte[] text) throws IOException {
        replace(file, draftOf(file), draft -> Files.write(draft, text, StandardOpenOption.CREATE_NEW));
    }

    /** The text is on the disk before it replaces the old, and only this user can read it. */
    public static void replaceDurably(Path file, byte[] text) throws IOException {
        replace(file, draftOf(file), draft -> {
            Files.createFile(draft, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
            Files.write(draft, text, StandardOpenOption.WRITE, StandardOpenOption.DSYNC);
        });
    }

    /** {@code maker} makes the draft, which does not exist when it is called. A failure leaves no draft. */
    public static void replace(Path file, Path draft, IOConsumer<Path> maker) throws IOException {
        draft.toFile().delete();
        try {
            maker.accept(draft);
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException | RuntimeException failed) {
            draft.toFile().delete();
            throw failed;
        }
    }

    private static Path draftOf(Path file) {
        return file.resolveSibling(file.getFileName() + DRAFT_SUFFIX);
    }
}

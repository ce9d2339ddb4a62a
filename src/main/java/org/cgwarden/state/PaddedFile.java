package org.cgwarden.state;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import org.cgwarden.tools.AtomicFile;

/**
 * A small file that holds its old text or its new one, whenever its writer is killed. There is no fsync: the page cache
 * outlives any agent, and no job outlives the page cache.
 */
final class PaddedFile {
    /** No signal can cut a write short within one page, and no kernel has smaller pages. */
    private static final int PAGE = 4096;

    private PaddedFile() {}

    /** Writes a file that may not exist yet. */
    static void replace(Path file, byte[] text) throws IOException {
        AtomicFile.replace(file, padded(text));
    }

    /**
     * Overwrites the file in place, which works only if both the file and the text fit in one page. Returns false
     * otherwise. A rename would be slower, since ext4 then starts to write to the disk, and a kill waits for this save.
     */
    static boolean overwrite(Path file, byte[] text) throws IOException {
        if (text.length > PAGE || file.toFile().length() != PAGE) {
            return false;
        }
        try (FileChannel page = FileChannel.open(file, StandardOpenOption.WRITE, LinkOption.NOFOLLOW_LINKS)) {
            return page.write(ByteBuffer.wrap(padded(text))) == PAGE;
        }
    }

    private static byte[] padded(byte[] text) {
        byte[] whole = Arrays.copyOf(text, Math.max(PAGE, text.length));
        Arrays.fill(whole, text.length, whole.length, (byte) ' ');
        return whole;
    }
}

package org.cgwarden.state;

import java.io.IOException;
import java.util.List;
import org.apache.commons.io.function.IOSupplier;
import org.jspecify.annotations.Nullable;

/** The files in which state outlives an agent. Every method may block. */
public interface StateFiles {
    enum Place {
        /** The state directory. */
        MAIN,
        /** A folder in memory, for while the state directory fails. It outlives the agent, though not the boot. */
        SPARE
    }

    /** {@code name} is relative to its place. */
    record File(Place place, String name) {}

    /** The files in one folder of each place. Throws if a folder cannot be listed. */
    List<File> list(String folder);

    boolean mayExist(File file);

    /** Null if somebody other than root could have written the file. */
    @Nullable
    String read(File file) throws IOException;

    /**
     * The file holds its old text or the new one, whenever the writer is killed. The text is the same whenever it is
     * made.
     */
    void write(File file, IOSupplier<String> text) throws IOException;

    /** Anything but a plain file is moved instead. */
    void copy(File from, File to) throws IOException;

    void delete(File file) throws IOException;

    /** For messages. */
    String pathOf(File file);
}

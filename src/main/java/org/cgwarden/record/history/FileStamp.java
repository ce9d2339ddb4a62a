package org.cgwarden.record.history;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** A file's stamp changes whenever the file is written to, renamed or replaced. */
record FileStamp(long inode, long size, long changedNanos) {
    static final FileStamp MISSING = new FileStamp(0, 0, 0);

    /** A directory or a pipe in the file's place holds no records, and so counts as missing. */
    static FileStamp of(Path file) throws IOException {
        try {
            Map<String, Object> found =
                    Files.readAttributes(file, "unix:ino,size,ctime,isDirectory,isOther", LinkOption.NOFOLLOW_LINKS);
            if (Boolean.TRUE.equals(found.get("isDirectory")) || Boolean.TRUE.equals(found.get("isOther"))) {
                return MISSING;
            }
            return new FileStamp(
                    (Long) Objects.requireNonNull(found.get("ino")),
                    (Long) Objects.requireNonNull(found.get("size")),
                    ((FileTime) Objects.requireNonNull(found.get("ctime"))).to(TimeUnit.NANOSECONDS));
        } catch (NoSuchFileException e) {
            return MISSING;
        }
    }
}

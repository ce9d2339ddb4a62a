package org.cgwarden.model;

import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;

/** Puts a failed file operation into words for an admin. Java's commonest file exceptions carry no reason. */
public final class FileFaults {
    private FileFaults() {}

    public static String cause(Exception failure) {
        if (failure instanceof NoSuchFileException) {
            return "there is no such file";
        }
        if (failure instanceof AccessDeniedException) {
            return "permission denied";
        }
        if (failure instanceof FileAlreadyExistsException) {
            return "another file is in the way";
        }
        return String.valueOf(
                failure instanceof FileSystemException system ? system.getReason() : failure.getMessage());
    }

    public static String withFile(Exception failure) {
        return (failure instanceof FileSystemException system ? system.getFile() + ": " : "") + cause(failure);
    }
}

package org.cgwarden.limit;

/** Where the configuration states something. */
public record Place(String file, int line) {
    @Override
    public String toString() {
        return file + ":" + line;
    }
}

package org.cgwarden.policy;

/** Where the configuration states something. */
public record ConfigLocation(String file, int line) {
    @Override
    public String toString() {
        return file + ":" + line;
    }
}

package org.cgwarden.model;

/**
 * One limit in force.
 *
 * @param capped whether the admin's {@code maximum} set it, so that asking for more cannot help
 */
public record Limit<T extends Amount<T>>(T value, Source source, boolean capped) {
    public boolean isSet() {
        return !value.isUnlimited();
    }
}

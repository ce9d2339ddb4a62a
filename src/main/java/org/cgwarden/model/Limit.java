package org.cgwarden.model;

/**
 * One limit in force.
 *
 * @param source where it came from, to follow "from": {@code the request}, {@code rule "short" (cgwarden.conf:12)}
 * @param capped whether the admin's {@code maximum} set it, so that asking for more cannot help
 */
public record Limit<T extends Amount<T>>(T value, String source, boolean capped) {
    public boolean isSet() {
        return !value.isUnlimited();
    }
}

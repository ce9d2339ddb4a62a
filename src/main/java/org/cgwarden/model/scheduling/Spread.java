package org.cgwarden.model.scheduling;

import org.jspecify.annotations.Nullable;

/**
 * The nodes of a job that has several, by its scheduler's names for them.
 *
 * @param here the node of this record
 * @param all null if the list is too long for a record
 */
public record Spread(String here, int count, @Nullable HostList all) {
    private static final int LONGEST_LIST = 4096;

    public static Spread of(String here, int count, HostList all) {
        return new Spread(here, count, all.text().length() > LONGEST_LIST ? null : all);
    }
}

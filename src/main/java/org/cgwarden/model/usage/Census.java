package org.cgwarden.model.usage;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The processes of a job that hold most memory or CPU time. Only a thorough look also measures the {@code footprint}.
 */
public record Census(
        List<Sighting> largest, Programs programs, @Nullable Footprint footprint, FirstProcess first) {
    public static final Census NONE = new Census(List.of(), Programs.NONE, null, FirstProcess.PLAIN);
}

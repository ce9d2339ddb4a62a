package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/**
 * What a job has been waiting for, and since when. None of it is saved.
 *
 * @param activeAt when something last joined the job, reported on it or was seen to run in it
 * @param forReport how often a time limit has waited for a launcher's report
 * @param failingSince null unless the job's readings fail
 */
public record Waits(Span activeAt, int forReport, @Nullable Span failingSince) {
    Waits active(Span at) {
        return new Waits(at, forReport, failingSince);
    }

    Waits waitedForReport() {
        return new Waits(activeAt, forReport + 1, failingSince);
    }

    Waits failing(@Nullable Span since) {
        return new Waits(activeAt, forReport, since);
    }
}

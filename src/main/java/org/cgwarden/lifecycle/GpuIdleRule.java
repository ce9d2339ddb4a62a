package org.cgwarden.lifecycle;

import org.cgwarden.lifecycle.IdleLedger.Stretch;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.jspecify.annotations.Nullable;

/** Ends a job whose GPUs have been idle for their limit, whatever its processes do. */
final class GpuIdleRule extends IdleRule {
    @Override
    Span limit(Draft job) {
        return job.limits.gpuIdleTime().value();
    }

    @Override
    @Nullable
    Stretch stretch(Draft job) {
        return job.idle.gpus();
    }

    @Override
    Verdict verdict() {
        return new Verdict(Reason.IDLE_LIMIT, true, false, Detail.IDLE_GPUS);
    }

    /** The observer has the GPUs read anyway. */
    @Override
    Span nextLook(Draft job) {
        return Span.UNLIMITED;
    }
}

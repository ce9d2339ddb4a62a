package org.cgwarden.lifecycle;

import com.google.common.collect.Comparators;
import java.util.List;
import java.util.stream.Stream;
import org.cgwarden.lifecycle.Job.Mark;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Phase;
import org.cgwarden.model.job.Suspended;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.observe.Observer;
import org.jspecify.annotations.Nullable;

/** Makes a job's record. A figure of which the agent saw only a part is null there. */
final class KnownRecord {
    private KnownRecord() {}

    static JobRecord of(Job job, Phase phase, Job.@Nullable Ending end, Span now) {
        Span wall = end == null ? now.minus(job.startedAt()) : end.wall();
        Usage usage =
                Observer.asFarAsKnown(job.usage(), sawAll(job), sawAll(job) && !job.is(Mark.MAY_HAVE_MISSED_KILLS));
        return new JobRecord(
                job.facts(),
                job.cpus(),
                job.home() instanceof Home.Watched,
                job.limits(),
                phase,
                end == null ? null : end.verdict(),
                job.exitStatus(),
                end == null ? null : end.date(),
                has(job, Warning.Kind.END_UNSEEN) || job.hasLostItsState() ? null : wall,
                new Suspended(suspended(job, wall, now), job.suspension().isOn()),
                job.idle().toIdle(job.hasGpus()),
                usage,
                job.exceeded(),
                warnings(job, usage),
                null,
                null);
    }

    private static boolean sawAll(Job job) {
        return !has(job, Warning.Kind.PARTLY_SEEN) && !job.hasLostItsState();
    }

    private static @Nullable Span suspended(Job job, Span wall, Span now) {
        Span total = Comparators.min(job.suspension().total(now), wall);
        // A suspension may have lasted until an end that nobody saw.
        boolean unknown = job.hasLostItsState()
                || has(job, Warning.Kind.SUSPENSION_UNSEEN)
                || (has(job, Warning.Kind.END_UNSEEN) && total.nanos() > 0);
        return unknown ? null : total;
    }

    /** Adds the reason for a null count of OOM kills, unless another warning gives it. */
    private static List<Warning> warnings(Job job, Usage usage) {
        return sawAll(job)
                        && job.is(Mark.MAY_HAVE_MISSED_KILLS)
                        && usage.memory().oomKills() == null
                ? Stream.concat(job.warnings().stream(), Stream.of(Warning.KILLS_UNSEEN))
                        .toList()
                : job.warnings();
    }

    private static boolean has(Job job, Warning.Kind kind) {
        return Job.has(job.warnings(), kind);
    }
}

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

/** Makes a job's record. A figure is null there if the agent missed a part of it. */
final class KnownRecord {
    private KnownRecord() {}

    static JobRecord of(Job job, Phase phase, Job.@Nullable Ending end, Span now) {
        Span wall = end == null ? now.minus(job.startedAt()) : end.wall();
        boolean sawAll = !job.has(Warning.Kind.PARTLY_SEEN) && !job.hasLostItsState();
        Usage usage = Observer.asFarAsKnown(job.usage(), sawAll, sawAll && !job.is(Mark.MAY_HAVE_MISSED_KILLS));
        return new JobRecord(
                job.facts(),
                job.cpus(),
                job.home() instanceof Home.Watched,
                job.limits(),
                phase,
                end == null ? null : end.verdict(),
                job.exitStatus(),
                end == null ? null : end.date(),
                job.has(Warning.Kind.END_UNSEEN) || job.hasLostItsState() ? null : wall,
                new Suspended(suspended(job, wall, now), job.suspension().isOn()),
                job.idle().toIdle(job.hasGpus()),
                usage,
                job.exceeded(),
                sawAll ? withUnseenKills(job, usage) : job.warnings(),
                null,
                null);
    }

    private static @Nullable Span suspended(Job job, Span wall, Span now) {
        Span total = Comparators.min(job.suspension().total(now), wall);
        // A suspension may have lasted until an end that nobody saw.
        boolean unknown = job.hasLostItsState()
                || job.has(Warning.Kind.SUSPENSION_UNSEEN)
                || (job.has(Warning.Kind.END_UNSEEN) && total.nanos() > 0);
        return unknown ? null : total;
    }

    /** The job's warnings, and one more if a missed step has left the count of OOM kills null. */
    private static List<Warning> withUnseenKills(Job job, Usage usage) {
        return job.is(Mark.MAY_HAVE_MISSED_KILLS) && usage.memory().oomKills() == null
                ? Stream.concat(job.warnings().stream(), Stream.of(Warning.KILLS_UNSEEN))
                        .toList()
                : job.warnings();
    }
}

package org.cgwarden.report;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.job.Warning;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.usage.Footprint;
import org.cgwarden.model.usage.Insight;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.model.usage.WaitCounters;

/** Runs of one name, as advice from history meets them. Sizes are in MiB. */
public final class SampleRuns {
    private static final AtomicLong IDS = new AtomicLong(5000);

    private SampleRuns() {}

    /** A run of 100 s that completed. Each starts after the one that was made before it. */
    public static SampleJob run(String name, long peak, String limit) {
        long id = IDS.incrementAndGet();
        return SampleJob.job(Long.toString(id))
                .labelled(name, null, null)
                .startedLater(id)
                .memoryLimit(limit, false)
                .memory(peak, SampleJob.sample(peak, 0, 0, 0))
                .insight(old -> old.with(Footprint.NOTHING));
    }

    public static SampleJob lostAProcess(String name, long peak, String limit) {
        return run(name, peak, limit)
                .memory(new Usage.Memory(Size.mebibytes(peak), null, null, null, null, null, 5, 1L));
    }

    /** Its scheduler ended it at its limit of an hour. */
    public static SampleJob timedOut(String name) {
        return run(name, 100, "8G")
                .limits(old -> old.withWallTime(new Limit<>(Span.seconds(3600), Source.REQUEST, false), true))
                .times("1h", "1h")
                .ended(new Verdict(Reason.ENDED_BY_SCHEDULER, true, false, Detail.TIMED_OUT), 143);
    }

    /** It worked for ten minutes, and then stood still until it was ended at its limit of an hour. */
    public static SampleJob hung(String name) {
        SampleJob job = timedOut(name).times("1h", "10m");
        for (long minutes = 10; minutes <= 60; minutes += 10) {
            Timeline.Point point = new Timeline.Point(Span.seconds(60 * minutes), Size.ZERO, Span.seconds(600));
            job.insight(old -> old.with(point));
        }
        return job;
    }

    public static SampleJob thrashed(String name, long limit) {
        WaitCounters reread = new WaitCounters(Size.mebibytes(10 * limit), null, null, null, null, null);
        return run(name, limit, limit + "M").insight(old -> old.with(reread, null, null));
    }

    public static SampleJob within(String wallTime, SampleJob job) {
        return job.limits(old -> old.withWallTime(new Limit<>(Span.parse(wallTime), Source.REQUEST, false), false));
    }

    /** Two ordinary runs under each of many names, with one run of another kind. */
    public static List<SampleJob> ofEveryKind() {
        List<Function<String, SampleJob>> kinds = List.of(
                name -> run(name, 333, "1G"),
                name -> run(name, 900, "1G"),
                name -> run(name, 0, "1G").needing(333, 1024),
                name -> run(name, 0, "1G").needing(1024, 1024),
                name -> run(name, 900, "unlimited"),
                name -> run(name, 900, "500M").audited(Reason.MEMORY_LIMIT, Reason.WALL_TIME_LIMIT),
                name -> run(name, 200, "1G").insight(old -> old.with(new Footprint(Size.ZERO, Size.ZERO, true))),
                name -> run(name, 300, "1G").insight(old -> old.with(new Footprint(Size.ZERO, Size.ZERO, true))),
                name -> run(name, 200, "1G")
                        .insight(old -> old.with(new Footprint(Size.mebibytes(77), Size.ZERO, false))),
                name -> run(name, 700, "1G").insight(old -> Insight.NONE),
                name -> run(name, 700, "1G").times("1s", "1s"),
                name -> run(name, 700, "1G").times("50m", "1s").ended(Verdict.of(Reason.COMPLETED), 1),
                name -> run(name, 700, "1G").withoutWallTime().memory(Usage.Memory.UNKNOWN),
                name -> run(name, 700, "700M").killed(Reason.MEMORY_LIMIT),
                name -> run(name, 90, "90M").killed(Reason.MEMORY_LIMIT),
                name -> lostAProcess(name, 700, "700M"),
                name -> lostAProcess(name, 700, "700M").killed(Reason.HOST_OUT_OF_MEMORY),
                name -> lostAProcess(name, 200, "700M"),
                name -> thrashed(name, 700),
                SampleRuns::timedOut,
                SampleRuns::hung,
                name -> hung(name).killed(Reason.WALL_TIME_LIMIT),
                name -> run(name, 100, "1G").warned(Warning.GPUS_UNKNOWN),
                name -> run(name, 100, "1G").suspendedUnseen(),
                name -> run(name, 100, "1G").holding(4, "0-3").times("1h", "1h").killed(Reason.WALL_TIME_LIMIT));
        List<SampleJob> jobs = new ArrayList<>();
        for (Function<String, SampleJob> kind : kinds) {
            String name = "kind" + jobs.size();
            Stream.of(run(name, 100, "2G"), run(name, 110, "2G"), kind.apply(name))
                    .forEach(job -> jobs.add(within("1h", job)));
        }
        return jobs;
    }
}

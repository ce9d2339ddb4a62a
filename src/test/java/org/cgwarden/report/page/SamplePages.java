package org.cgwarden.report.page;

import static org.cgwarden.report.SampleJob.job;
import static org.cgwarden.report.SampleJob.sample;

import com.google.common.collect.Lists;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.job.Verdict;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Source;
import org.cgwarden.model.scheduling.Scheduler;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Timeline;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.report.ArrayReport;
import org.cgwarden.report.SampleJob;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.listing.Grouping;
import org.cgwarden.report.listing.WasteSummary;

/** Made-up jobs, and their pages. */
final class SamplePages {
    static final String MARKUP = "<img src=x onerror=alert(1)>\"'&{{title}}";

    private SamplePages() {}

    static Map<String, String> all() {
        Map<String, String> pages = new LinkedHashMap<>();
        pages.put("week", of(week()));
        pages.put("second", of(second()));
        pages.put("unknown", of(unknown()));
        pages.put("markup", of(markup()));
        pages.put("nodes", nodes());
        pages.put("array", array(120));
        pages.put("month", summary(jobs(30)));
        pages.put(
                "year",
                summary(Stream.concat(
                                jobs(365).stream(),
                                Stream.of(
                                        markup().labelled("x", MARKUP.repeat(5), null),
                                        unknown(),
                                        second().times("1000h", null)))
                        .toList()));
        pages.put("moment", summary(List.of(second())));
        pages.put("nothing", summary(List.of()));
        return pages;
    }

    static String of(SampleJob... nodes) {
        return written(out -> JobPage.write(
                WholeJob.of(Stream.of(nodes).map(SampleJob::record).toList()), null, out));
    }

    static String written(Consumer<PrintWriter> page) {
        StringWriter text = new StringWriter();
        page.accept(new PrintWriter(text));
        return text.toString();
    }

    /** It leaks for a week, with a GPU that stops answering for a while. */
    static SampleJob week() {
        SampleJob job = job("4711")
                .from(Scheduler.SLURM, "4711")
                .on("gpu07")
                .queue("long")
                .labelled("fold-proteins", "biology", null)
                .holding(8, "0-7")
                .memoryLimit("64G", false)
                .killed(Reason.MEMORY_LIMIT)
                .memory(65_536, sample(59_000, 6144, 300, 0))
                .limits(old -> old.withWallTime(new Limit<>(Span.parse("10d"), Source.REQUEST, false), true))
                .gpusHeld(new GpuUse(
                        "/dev/nvidia0",
                        null,
                        0.71,
                        Size.parse("31G"),
                        900,
                        null,
                        new GpuUse.Holding(null, null, false)))
                .insight(
                        seen -> seen.with(List.of(new ProcessUse(new Pid(77), "python3", Size.parse("57G"), null, 1))));
        double cpu = 0;
        for (int step = 1; step < 64; step++) {
            boolean saving = step % 16 > 13;
            boolean answered = step < 22 || step > 25;
            cpu += 9450 * (saving ? 1.2 : 6.6 + 0.5 * Math.sin(step));
            long memory = 14_000 + 790L * step + Math.round(500 * Math.sin(step / 2.0));
            Timeline.Point point = new Timeline.Point(
                    Span.seconds(9450L * step),
                    Size.mebibytes(memory),
                    Span.seconds((long) cpu),
                    answered ? (saving ? 0.1 : 0.8 + 0.06 * Math.cos(step)) : null,
                    answered ? Size.mebibytes(Math.min(31_744, 9000L * step)) : null,
                    new Timeline.Kinds(
                            Size.mebibytes(6144),
                            Size.mebibytes(Math.min(65_000 - memory, Math.min(14_000, 900L * step)))));
            job.insight(seen -> seen.with(point));
        }
        Span all = Span.seconds((long) cpu + 9450);
        return job.times("7d", (long) all.toSeconds() + "s")
                .insight(seen -> seen.with(new Timeline.Point(Span.parse("7d"), Size.parse("64G"), all)));
    }

    static SampleJob second() {
        return job("12")
                .times("1s", "800ms")
                .insight(seen -> seen.with(new Timeline.Point(Span.millis(500), Size.mebibytes(190), Span.millis(450)))
                        .with(new Timeline.Point(Span.seconds(1), Size.ZERO, Span.millis(800))));
    }

    static SampleJob unknown() {
        return job("13")
                .ended(Verdict.of(Reason.LOST, "the node restarted"), null)
                .times("1h", null)
                .withoutWallTime()
                .memory(Usage.Memory.UNKNOWN)
                .gpusHeld(new GpuUse("/dev/nvidia0", null, null, null, 0, null, new GpuUse.Holding(null, null, false)));
    }

    static SampleJob markup() {
        return job("14")
                .of(MARKUP, SampleJob.ALICE)
                .on(MARKUP)
                .queue(MARKUP)
                .labelled(MARKUP, "w".repeat(250), "a\n  paste   --mem=1T")
                .ended(Verdict.by(Reason.KILLED, MARKUP), 137)
                .warned(MARKUP)
                .holdingOverTime(10, 20, 30, 40);
    }

    /** The second is killed, and the fourth has left no record. */
    static String nodes() {
        return of(Stream.of("n1", "n2", "n3")
                .map(name -> {
                    SampleJob node = job("20").on(name, "n[1-4]").times("6s", "500ms");
                    return name.equals("n2")
                            ? node.killed(Reason.MEMORY_LIMIT)
                                    .memory(350, sample(349, 0, 0, 0))
                                    .holdingOverTime(60, 110, 170, 230, 290, 350)
                            : node.ended(Verdict.of(Reason.ENDED_BY_SCHEDULER), null)
                                    .holdingOverTime(60, 190, 190, 190, 190, 0);
                })
                .toArray(SampleJob[]::new));
    }

    /** Every seventeenth task runs out of memory, and the fifth fails. */
    static String array(int tasks) {
        ArrayReport array = new ArrayReport(new JobId("30"));
        Random random = new Random(1);
        for (int index = 1; index <= tasks; index++) {
            long seconds = Math.max(60, Math.round(2400 + 500 * random.nextGaussian()));
            long memory = 150 + random.nextInt(60) + random.nextInt(60);
            SampleJob task = job("30_" + index)
                    .from(Scheduler.SLURM, "30")
                    .times(seconds + "s", seconds * (70 + random.nextInt(30)) / 100 + "s")
                    .needing(memory, memory);
            if (index % 17 == 0) {
                task.killed(Reason.MEMORY_LIMIT).needing(350, 350).times("9m", "8m");
            } else if (index == 5) {
                task.ended(Verdict.of(Reason.COMPLETED), 2).times("3s", null).memory(Usage.Memory.UNKNOWN);
            }
            array.add(WholeJob.of(List.of(task.record())));
        }
        return written(out -> ArrayPage.write(array, new JobId("30"), null, out));
    }

    /** Those of a few accounts, over that many days. */
    static List<SampleJob> jobs(int days) {
        List<String> accounts = List.of("physics", "biology", "chemistry", "climate", "economics");
        Random random = new Random(1);
        return IntStream.range(0, 600)
                .mapToObj(index -> {
                    int account = Math.min(random.nextInt(5), random.nextInt(6));
                    int hours = 1 + random.nextInt(11);
                    long memory = 4000L + 9000L * account + random.nextInt(9000);
                    return job(String.valueOf(index))
                            .labelled(null, accounts.get(account), null)
                            .startedLater(86_400L * random.nextInt(days))
                            .holding(16, null)
                            .times(hours + "h", hours * (15 - 5 * (account % 3)) + "h")
                            .memoryLimit("64G", false)
                            .needing(memory, memory)
                            .gpusHeld(
                                    account % 2 == 0
                                            ? new GpuUse[0]
                                            : new GpuUse[] {
                                                new GpuUse(
                                                        "/dev/nvidia0",
                                                        null,
                                                        0.8 / account,
                                                        null,
                                                        9,
                                                        null,
                                                        new GpuUse.Holding(null, null, false))
                                            });
                })
                .toList();
    }

    /** By account. */
    static String summary(List<SampleJob> jobs) {
        WasteSummary accounts = new WasteSummary(List.of(Grouping.ACCOUNT), bytes -> {});
        WasteSummary days = new WasteSummary(List.of(Grouping.DAY), bytes -> {});
        for (JobRecord job : Lists.transform(jobs, SampleJob::record)) {
            accounts.add(
                    Collections.singletonList(job.facts().labels().account()), SampleJob.ALICE, accounts.sumsOf(job));
            days.add(List.of(Grouping.DAY.periodOf(job.ended())), SampleJob.ALICE, days.sumsOf(job));
        }
        return written(out -> SummaryPage.write(accounts, days, List.of("Ended jobs"), List.of(), out));
    }
}

package org.cgwarden.report;

import com.google.common.base.Joiner;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.Detail;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.job.Reason;
import org.cgwarden.model.limit.Limit;
import org.cgwarden.model.limit.Limits;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.report.layout.Chart;
import org.cgwarden.report.layout.Lines;

/** The efficiency report of one job on one node: what it used against what it asked for, and why it ended. */
public final class JobReport {
    private static final int BAR = 20;
    private static final Span WORTH_TELLING = Span.seconds(60);
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);

    private JobReport() {}

    /** The report, with no trailing newline. A killed job's report begins with its kill message. */
    public static String text(JobRecord job) {
        return Lines.wrapped(rows(job, advice(job)));
    }

    static List<Advice.Piece> advice(JobRecord job) {
        List<Advice.Piece> advice = new ArrayList<>(Advice.on(job));
        if (job.endedAs(Reason.CPU_TIME_LIMIT) || job.endedAs(Reason.WALL_TIME_LIMIT)) {
            // The kill message already has the advice that comes with an option.
            advice.removeIf(piece -> piece.option() != null);
        } else if (job.verdict() != null && job.verdict().has(Detail.Kind.TIMED_OUT)) {
            advice.add(0, AfterTimeLimit.wallTime(job, "time"));
        }
        return advice;
    }

    /** The report, not yet wrapped. */
    static String rows(JobRecord job, List<Advice.Piece> advice) {
        boolean killed = job.wasKilled();
        StringBuilder text = new StringBuilder(killed ? OwnerText.ofKill(job) + "\n" : Headline.of(job));
        text.append(Words.row("job", identity(job)))
                .append(labels(job.facts().labels()))
                .append(Words.row("ran", period(job)));
        cpu(job, text);
        memory(job, text);
        gpus(job, text);
        Limits limits = job.limits();
        if (limits.wallTime().isSet()) {
            Span active = job.active();
            Span allowed = limits.wallTime().value();
            String used = active == null ? "an unknown part" : gauge(active, allowed) + active;
            text.append(Words.row("wall", used + " of " + allowed + Words.from(limits.wallTime())));
        }
        Span idle = job.idle().job();
        if (job.verdict() == null && idle != null && idle.exceeds(WORTH_TELLING)) {
            text.append(Words.row("idle", "for the last " + idle));
        }
        Slowness.of(job).forEach(slow -> text.append(Words.row("slow", slow.finding())));
        if (!killed) {
            text.append(job.oomKills() > 0 ? KillText.heldBy(job) : "");
            OwnerText.notes(job).forEach(note -> text.append(Words.row("note", note)));
        }
        return text + AdviceText.full(job, advice);
    }

    private static String labels(Labels labels) {
        String all = Joiner.on(", ")
                .skipNulls()
                .join(
                        labels.name() == null ? null : Text.quote(Text.cut(labels.name(), 64, "...")),
                        labels.account() == null ? null : "account " + labels.account(),
                        labels.qos() == null ? null : "QOS " + labels.qos());
        return all.isEmpty() ? "" : Words.row(labels.name() == null ? "" : "name", Text.printable(all));
    }

    private static String identity(JobRecord job) {
        JobFacts facts = job.facts();
        return Text.printable(facts.user() + " on " + facts.node()
                + (facts.queue() == null ? "" : ", " + Dialect.of(job).queue() + " " + facts.queue())
                + (facts.attempt() == null ? "" : ", attempt " + facts.attempt())
                + ", " + Words.slots(facts.slots(), job)
                + (facts.mode() == Mode.AUDIT ? ", audited only" : "")
                + (facts.mode() == Mode.UNKNOWN
                        ? ", mode " + Text.quote(job.wording().mode())
                        : ""));
    }

    static String period(JobRecord job) {
        String started = (job.hasLostItsState() ? "some time before " : "")
                + localTime(job.facts().started());
        String to = job.wall() == null ? " to some time before " : " to ";
        return job.ended() == null ? "since " + started : started + to + localTime(job.ended());
    }

    public static String localTime(Instant time) {
        return TIME.format(time.atZone(ZoneId.systemDefault()));
    }

    private static void cpu(JobRecord job, StringBuilder text) {
        Usage.Cpu cpu = job.usage().cpu();
        Double efficiency = job.cpuEfficiency();
        text.append(Words.row("cpu", (efficiency == null ? "" : gauge(efficiency)) + Words.cpuUsed(job)));
        if (cpu.user() != null && cpu.system() != null) {
            text.append(Words.row("", cpu.user() + " user, " + cpu.system() + " system"));
        }
        text.append(Words.row("", new Chart(job).cpu()));
        Limit<Span> limit = job.limits().cpuTime();
        if (limit.isSet() && cpu.total() != null) {
            text.append(Words.row(
                    "",
                    gauge(cpu.total(), limit.value()) + "of the " + limit.value() + " allowed" + Words.from(limit)));
        }
    }

    private static void memory(JobRecord job, StringBuilder text) {
        MemoryUse memory = new MemoryUse(job);
        Size most = memory.shown();
        Limit<Size> limit = job.limits().memory();
        if (limit.isSet()) {
            String gauge = most == null ? "" : gauge(most, limit.value());
            text.append(Words.row("memory", gauge + Words.memoryUsed(job)));
            text.append(Words.row("", "of " + Words.memoryLimit(job)));
        } else {
            text.append(Words.row("memory", Words.memoryUsed(job) + ", with no limit"));
        }
        text.append(job.endedAs(Reason.MEMORY_LIMIT) ? "" : Words.row("", new Chart(job).memory()));
        MemoryUse.Parts parts = memory.parts();
        if (parts != null) {
            text.append(Words.row("", "peak " + memory.peak() + ": " + parts));
        }
        if (memory.peakIsCache()) {
            text.append(Words.row("", "the peak is mostly file cache, which the kernel can drop"));
        }
    }

    private static void gpus(JobRecord job, StringBuilder text) {
        String label = "gpu";
        for (GpuUse gpu : job.usage().gpus().held()) {
            text.append(Words.row(
                    label,
                    (gpu.utilization() == null ? "" : gauge(gpu.utilization()))
                            + Text.printable(gpu.device())
                            + (gpu.memoryPeak() != null
                                    ? ", " + gpu.memoryPeak() + " at peak"
                                    : gpu.utilization() == null ? ", use unknown" : "")));
            label = "";
        }
        text.append(Words.row("", new Chart(job).gpus()));
    }

    static <T extends Amount<T>> String gauge(T used, T allowed) {
        return gauge(allowed.units() == 0 ? 1 : (double) used.units() / allowed.units());
    }

    /** A bar and a percentage, of fixed width. */
    static String gauge(double share) {
        int filled = (int) Math.round(Math.max(0, Math.min(1, share)) * BAR);
        String percent = Words.percent(share);
        return "[" + "#".repeat(filled) + ".".repeat(BAR - filled) + "]" + " ".repeat(Math.max(1, 5 - percent.length()))
                + percent + "  ";
    }
}

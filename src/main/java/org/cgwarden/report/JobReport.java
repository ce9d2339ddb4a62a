package org.cgwarden.report;

import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import org.cgwarden.model.JobFacts;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Limit;
import org.cgwarden.model.Limits;
import org.cgwarden.model.MemorySample;
import org.cgwarden.model.Mode;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.Usage;

/** The efficiency report of one job on one node: what it used against what it asked for, and why it ended. */
public final class JobReport {
    private static final int BAR = 20;
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);

    private JobReport() {}

    /** With no trailing newline. A killed job's report begins with its message. */
    public static String text(JobRecord job) {
        boolean killed = job.wasKilled();
        StringBuilder text = new StringBuilder(killed ? OwnerText.message(job) + "\n" : Headline.of(job));
        text.append(Words.row("job", identity(job))).append(Words.row("ran", period(job)));
        cpu(job, text);
        memory(job, text);
        Limits limits = job.limits();
        if (limits.wallTime().isSet()) {
            String limit = job.active() + " of " + limits.wallTime().value() + Words.from(limits.wallTime());
            text.append(Words.row(
                    "wall",
                    gauge(job.active().nanos(), limits.wallTime().value().nanos()) + limit));
        }
        if (!killed) {
            OwnerText.notes(job).forEach(note -> text.append(Words.row("note", note)));
        }
        Advice.on(job).forEach(piece -> text.append(Words.row("advice", piece)));
        return text.toString();
    }

    private static String identity(JobRecord job) {
        JobFacts facts = job.facts();
        return Text.printable(facts.user() + " on " + facts.node()
                + (facts.queue() == null ? "" : ", queue " + facts.queue())
                + (facts.attempt() == null ? "" : ", attempt " + facts.attempt())
                + ", " + Text.count(facts.slots(), "slot")
                + (facts.mode() == Mode.AUDIT ? ", audited only" : "")
                + (facts.mode() == Mode.UNKNOWN
                        ? ", mode " + Text.quote(job.wording().mode())
                        : "")
                + (job.watched() ? ", watched in its scheduler's cgroup" : ""));
    }

    static String period(JobRecord job) {
        String started = localTime(job.facts().started());
        return job.ended() == null ? "since " + started : started + " to " + localTime(job.ended());
    }

    static String localTime(Instant time) {
        return TIME.format(time.atZone(ZoneId.systemDefault()));
    }

    private static void cpu(JobRecord job, StringBuilder text) {
        Usage.Cpu cpu = job.usage().cpu();
        Double efficiency = job.cpuEfficiency();
        text.append(Words.row("cpu", (efficiency == null ? "" : gauge(efficiency)) + Words.cpuUsed(job)));
        if (cpu.user() != null && cpu.system() != null) {
            text.append(Words.row("", cpu.user() + " user, " + cpu.system() + " system"));
        }
        Limit<Span> limit = job.limits().cpuTime();
        if (limit.isSet() && cpu.total() != null) {
            text.append(Words.row(
                    "",
                    gauge(cpu.total().nanos(), limit.value().nanos()) + "of the " + limit.value() + " allowed"
                            + Words.from(limit)));
        }
    }

    private static void memory(JobRecord job, StringBuilder text) {
        MemoryUse memory = new MemoryUse(job);
        Size most = memory.most();
        Limit<Size> limit = job.limits().memory();
        if (limit.isSet()) {
            String gauge = most == null ? "" : gauge(most.bytes(), limit.value().bytes());
            text.append(Words.row("memory", gauge + Words.memoryUsed(job)));
            text.append(Words.row("", "of " + Words.memoryLimit(job)));
        } else {
            text.append(Words.row("memory", Words.memoryUsed(job) + ", with no limit"));
        }
        MemorySample sample = memory.fullest();
        if (sample != null) {
            text.append(Words.row(
                    "",
                    "sampled: " + sample.program() + " program, " + sample.shared() + " shared, " + memory.cache()
                            + " file cache"));
        }
        if (memory.peakIsCache()) {
            text.append(Words.row("", "the peak is mostly file cache, which the kernel drops when it needs room"));
        }
    }

    static String gauge(long used, long allowed) {
        return gauge(allowed == 0 ? 1 : (double) used / allowed);
    }

    /** A bar and a percentage, of fixed width. */
    static String gauge(double share) {
        int filled = (int) Math.round(Math.max(0, Math.min(1, share)) * BAR);
        String percent = Words.percent(share);
        return "[" + "#".repeat(filled) + ".".repeat(BAR - filled) + "]" + " ".repeat(Math.max(1, 5 - percent.length()))
                + percent + "  ";
    }
}

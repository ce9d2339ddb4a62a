package org.cgwarden.report;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.job.Verdict;
import org.jspecify.annotations.Nullable;

/** An ended job as one line of {@code key=value} pairs, with the keys of its JSON. Unknown values are left out. */
public final class SyslogLine {
    private final StringBuilder line = new StringBuilder("event=job-ended format=1");

    private SyslogLine() {}

    public static String of(JobRecord job) {
        JobFacts facts = job.facts();
        Verdict verdict = job.verdict();
        Double efficiency = job.cpuEfficiency();
        MemoryUse memory = new MemoryUse(job);
        SyslogLine pairs = new SyslogLine();
        pairs.add("job", facts.id());
        pairs.add("attempt", facts.attempt());
        pairs.add("key", facts.key());
        pairs.add("node", facts.node());
        pairs.add("user", facts.user());
        pairs.add("uid", facts.uid());
        pairs.add("queue", facts.queue());
        pairs.add("name", facts.labels().name());
        pairs.add("account", facts.labels().account());
        pairs.add("qos", facts.labels().qos());
        pairs.add("mode", facts.mode().word());
        pairs.add("reason", job.wording().reason());
        pairs.add("reason_uncertain", verdict == null || verdict.certain() ? null : "true");
        pairs.add("exit_status", job.exitStatus());
        pairs.add("exceeded", job.exceeded().isEmpty() ? null : Words.exceeded(job, ","));
        pairs.add("slots", facts.slots());
        pairs.add("cpus", job.cpus());
        pairs.add("wall_seconds", job.wall());
        pairs.add(
                "suspended_seconds",
                Span.ZERO.equals(job.suspended().total())
                        ? null
                        : job.suspended().total());
        pairs.add("cpu_seconds", job.usage().cpu().total());
        pairs.add("cpu_efficiency", efficiency == null ? null : Decimals.rounded(efficiency, 3));
        pairs.add("memory_peak_bytes", memory.peak());
        pairs.add("memory_resident_bytes", memory.resident());
        pairs.add("memory_needed_bytes", job.usage().memory().needed());
        pairs.add("oom_kills", job.usage().memory().oomKills());
        pairs.add("limit_memory_bytes", job.limits().memory().value());
        pairs.add("limit_cpu_seconds", job.limits().cpuTime().value());
        pairs.add("limit_wall_seconds", job.limits().wallTime().value());
        pairs.add("warnings", job.warnings().isEmpty() ? null : job.warnings().size());
        return pairs.line.toString();
    }

    private void add(String key, @Nullable Object value) {
        Object shown = value instanceof Amount<?> amount ? Decimals.inBaseUnits(amount, 3) : value;
        if (shown == null) {
            return;
        }
        String text = Text.printable(shown.toString());
        line.append(' ').append(key).append('=');
        if (!text.isEmpty() && text.chars().allMatch(c -> c > ' ' && c < 127 && "\"'=\\".indexOf(c) < 0)) {
            line.append(text);
        } else {
            JsonStringEncoder.getInstance().quoteAsString(text, line.append('"'));
            line.append('"');
        }
    }
}

package org.cgwarden.report.listing;

import com.google.common.base.Splitter;
import java.io.PrintWriter;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.usage.Usage;
import org.cgwarden.report.MemoryUse;
import org.cgwarden.report.WholeJob;
import org.cgwarden.report.Words;
import org.cgwarden.report.layout.Csv;
import org.jspecify.annotations.Nullable;

/** Ended jobs for spreadsheets. New columns go at the end. */
final class HistoryCsv implements JobList {
    private static final String HEADINGS = "job attempt node user uid queue slots cpus mode reason exceeded exit_status"
            + " started ended wall_seconds cpu_seconds cpu_user_seconds cpu_system_seconds cpu_efficiency"
            + " memory_peak_bytes memory_resident_bytes limit_memory_bytes limit_cpu_seconds limit_wall_seconds"
            + " suspended_seconds name account qos swap_peak_bytes oom_kills memory_needed_bytes gpu_hours idle_gpu_hours";

    private final Csv csv;

    HistoryCsv(PrintWriter out) {
        csv = new Csv(out, Splitter.on(' ').splitToList(HEADINGS));
    }

    @Override
    public void add(WholeJob whole) {
        JobRecord job = whole.record();
        JobFacts facts = job.facts();
        Usage.Cpu cpu = job.usage().cpu();
        MemoryUse memory = new MemoryUse(job);
        Sums sums =
                whole.nodes().stream().map(node -> Sums.of(node, PastRuns.NONE)).reduce(Sums.NONE, Sums::plus);

        csv.row(
                facts.id(),
                facts.attempt(),
                facts.node(),
                facts.user(),
                facts.uid(),
                facts.queue(),
                facts.slots(),
                job.cpus(),
                job.wording().mode(),
                Words.outcome(job),
                Words.exceeded(job, " "),
                job.exitStatus(),
                facts.started(),
                job.ended(),
                job.wall(),
                cpu.total(),
                cpu.user(),
                cpu.system(),
                whole.efficiency(),
                memory.peak(),
                memory.resident(),
                job.limits().memory().value(),
                job.limits().cpuTime().value(),
                job.limits().wallTime().value(),
                job.suspended().total(),
                facts.labels().name(),
                facts.labels().account(),
                facts.labels().qos(),
                job.usage().insight().swapPeak(),
                job.usage().memory().oomKills(),
                job.usage().memory().needed(),
                whole(sums, Sums.Column.GPU_HOURS),
                whole(sums, Sums.Column.IDLE_GPU_HOURS));
    }

    /** A spreadsheet cannot mark a lower bound. */
    private static @Nullable Double whole(Sums sums, Sums.Column hours) {
        return sums.isPartial(hours) ? null : sums.get(hours);
    }

    @Override
    public void finish() {
        csv.finish();
    }
}

package org.cgwarden.report.listing;

import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.model.usage.GpuReading;
import org.cgwarden.model.usage.GpuUse;
import org.cgwarden.report.Words;
import org.cgwarden.report.layout.Table;

/** The tables after a node's running jobs: which job holds which CPU and GPU, and the node's problems. */
public final class StatusTable {
    private static final int NAMES_WIDTH = 48;

    private final PrintWriter out;
    private final boolean coloured;

    public StatusTable(PrintWriter out, boolean coloured) {
        this.out = out;
        this.coloured = coloured;
    }

    /** Prints nothing on a healthy node. */
    public void health(List<String> lines) {
        if (!lines.isEmpty()) {
            out.println();
            lines.forEach(out::println);
        }
    }

    /** CPUs with the same holders share a row. A job that the reader may not see shows only as "taken". */
    public void cpuMap(CpuSet usable, List<JobRecord> jobs, Predicate<JobRecord> visible) {
        Map<Integer, Set<String>> holders = new TreeMap<>();
        usable.stream().forEach(cpu -> holders.put(cpu, new LinkedHashSet<>()));
        for (JobRecord job : jobs) {
            String name = visible.test(job) ? job.facts().id().text() : "(taken)";
            Objects.requireNonNullElse(job.suspended().now() ? null : job.cpus(), CpuSet.EMPTY).stream()
                    .forEach(cpu -> holders.computeIfAbsent(cpu, other -> new LinkedHashSet<>())
                            .add(name));
        }
        Map<Set<String>, CpuSet> rows = new LinkedHashMap<>();
        holders.forEach((cpu, names) -> rows.merge(names, CpuSet.of(cpu), CpuSet::union));
        Table table = new Table(out, coloured, "CPUS", "HELD BY");
        rows.forEach((names, cpus) -> table.row(cpus, holdersCell(names)));
        table.finish();
    }

    /** Prints nothing on a node without GPUs. */
    public void gpuMap(List<Gpu> gpus, List<JobRecord> jobs, Predicate<JobRecord> visible) {
        if (gpus.isEmpty()) {
            return;
        }
        out.println();
        Table table = new Table(out, coloured, "GPU", "HELD BY", ">BUSY", ">MEMORY");
        for (Gpu gpu : gpus) {
            List<JobRecord> holders =
                    jobs.stream().filter(job -> job.usage().gpus().holds(gpu)).toList();
            Optional<GpuReading> now = holders.stream()
                    .filter(visible)
                    .flatMap(job -> job.usage().gpus().held().stream())
                    .filter(use -> use.isOf(gpu))
                    .findFirst()
                    .map(GpuUse::latest);
            table.row(
                    gpu.device(),
                    holdersCell(holders.stream()
                            .map(job -> visible.test(job) ? job.facts().id().text() : "(taken)")
                            .collect(Collectors.toCollection(LinkedHashSet::new))),
                    Words.percent(now.map(GpuReading::utilization).orElse(null)),
                    RunningTable.brief(now.map(GpuReading::used).orElse(null)));
        }
        table.finish();
    }

    private static Table.Cell holdersCell(Set<String> names) {
        if (names.isEmpty()) {
            return new Table.Cell("(free)", Table.Colour.GREEN);
        }
        int longest = names.stream().mapToInt(String::length).max().orElseThrow();
        return new Table.Cell(
                Words.some(names, Math.max(1, NAMES_WIDTH / (2 + longest))),
                names.size() > 1 ? Table.Colour.YELLOW : Table.Colour.PLAIN);
    }
}

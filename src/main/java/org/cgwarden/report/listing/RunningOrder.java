package org.cgwarden.report.listing;

import java.util.List;
import java.util.Locale;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.job.JobRecord;
import org.jspecify.annotations.Nullable;

/**
 * The keys of {@code status --sort}. Names sort upwards and figures downwards, but the least efficient job comes first.
 */
public enum RunningOrder implements Keyword {
    USER,
    NODE,
    CPUS,
    CPU_TIME,
    EFFICIENCY,
    MEMORY,
    WALL,
    IDLE,
    GPUS,
    GPU_IDLE;

    /** A job's place in an order. A job whose figure is unknown comes last. */
    public record Place(String name, double figure) implements Comparable<Place> {
        @Override
        public int compareTo(Place other) {
            int byName = name.compareTo(other.name);
            return byName == 0 ? Double.compare(other.figure, figure) : byName;
        }
    }

    public Place placeOf(RunningJob job) {
        JobRecord record = job.whole().record();
        Double efficiency = job.whole().efficiency();
        return switch (this) {
            case USER -> new Place(record.facts().user(), 0);
            case NODE -> new Place(job.whole().decisive().facts().node(), 0);
            case CPUS -> new Place("", record.facts().slots());
            case CPU_TIME -> place(job.whole().cpuTime().value());
            case EFFICIENCY -> efficiency == null ? place(null) : new Place("", -efficiency);
            case MEMORY -> place(job.memory());
            case WALL -> place(record.active());
            case IDLE -> place(job.idle());
            case GPUS -> new Place("", job.gpus());
            // A job that holds GPUs of unknown use still comes before one that holds none.
            case GPU_IDLE -> job.gpus() > 0 && job.gpuIdle() == null ? new Place("", -1) : place(job.gpuIdle());
        };
    }

    private static Place place(@Nullable Amount<?> amount) {
        return new Place("", amount == null ? Double.NEGATIVE_INFINITY : (double) amount.units());
    }

    /** The columns that a table in this order must not leave out. */
    List<String> headings() {
        return switch (this) {
            case CPUS -> List.of("SLOTS");
            case EFFICIENCY -> List.of("EFF");
            case GPUS, GPU_IDLE -> List.of("GPUS", "GPU-IDLE");
            default -> List.of(word().toUpperCase(Locale.ROOT));
        };
    }
}

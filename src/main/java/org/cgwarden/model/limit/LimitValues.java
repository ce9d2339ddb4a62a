package org.cgwarden.model.limit;

import org.cgwarden.model.Count;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;

/** Limits as a request, a rule or the defaults state them. Null is "not stated". */
public record LimitValues(
        @Nullable Integer slots,
        @Nullable Memory memory,
        @Nullable Size swap,
        @Nullable Span cpuTime,
        @Nullable Span cpuTimeSoft,
        @Nullable Span wallTime,
        @Nullable Count pids,
        @Nullable Integer gpus,
        @Nullable Span cpuTimePerSlot,
        @Nullable Span idleTime,
        @Nullable Span gpuIdleTime) {
    public static final LimitValues NONE = new LimitValues(null, null, null, null, null, null, null);

    /** The limits that schedulers state. The others are left unstated. */
    public LimitValues(
            @Nullable Integer slots,
            @Nullable Memory memory,
            @Nullable Size swap,
            @Nullable Span cpuTime,
            @Nullable Span cpuTimeSoft,
            @Nullable Span wallTime,
            @Nullable Count pids) {
        this(slots, memory, swap, cpuTime, cpuTimeSoft, wallTime, pids, null, null, null, null);
    }

    public LimitValues withGpus(@Nullable Integer count) {
        return new LimitValues(
                slots,
                memory,
                swap,
                cpuTime,
                cpuTimeSoft,
                wallTime,
                pids,
                count,
                cpuTimePerSlot,
                idleTime,
                gpuIdleTime);
    }

    /** Either {@code memory} or {@code memory-per-slot}. The two count as one key. */
    public record Memory(Size size, boolean perSlot) {
        public Size total(int slots) {
            return perSlot ? size.times(slots) : size;
        }
    }

    public @Nullable Size memoryFor(int slotCount) {
        return memory == null ? null : memory.total(slotCount);
    }

    public @Nullable Size memoryPerSlot() {
        return memory == null || !memory.perSlot() ? null : memory.size();
    }

    /** {@code cpu-time} and {@code cpu-time-per-slot} count as one key. */
    public @Nullable Span cpuTimeFor(int slotCount) {
        return cpuTimePerSlot == null ? cpuTime : cpuTimePerSlot.times(slotCount);
    }

    /** These values, with each one that is not stated taken from the fallback. */
    public LimitValues or(LimitValues fallback) {
        return new LimitValues(
                either(slots, fallback.slots),
                either(memory, fallback.memory),
                either(swap, fallback.swap),
                cpuTimeFor(1) != null ? cpuTime : fallback.cpuTime,
                either(cpuTimeSoft, fallback.cpuTimeSoft),
                either(wallTime, fallback.wallTime),
                either(pids, fallback.pids),
                either(gpus, fallback.gpus),
                cpuTimeFor(1) != null ? cpuTimePerSlot : fallback.cpuTimePerSlot,
                either(idleTime, fallback.idleTime),
                either(gpuIdleTime, fallback.gpuIdleTime));
    }

    private static <T> @Nullable T either(@Nullable T own, @Nullable T fallback) {
        return own != null ? own : fallback;
    }
}

package org.cgwarden.linux;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.cgwarden.model.Span;

/**
 * How soon a thread of the agent runs once it wakes, on a node whose CPUs are all busy with jobs. The event thread, the
 * threads that save and kill, and the JVM's collector are urgent, because a kill waits for them.
 */
@SuppressWarnings("ByteBufferBackingArray") // A struct is always a whole array.
public enum Priority {
    NORMAL(0, Span.ZERO),

    /** From Linux 6.12 a short time slice lets a thread take the CPU at once. Older kernels ignore it. */
    URGENT(-15, new Span(300_000));

    private static final int ATTRIBUTES_SIZE = 48;
    private static final int NICE_OFFSET = 16;
    private static final int SLICE_OFFSET = 24;

    private final int nice;
    private final long sliceNanos;

    Priority(int nice, Span slice) {
        this.nice = nice;
        sliceNanos = slice.nanos();
    }

    /** Does nothing if the kernel refuses. */
    public void applyToThisThread() {
        applyTo(0);
    }

    /** Every thread stops while the JVM collects garbage, so the collector's thread must not wait for a CPU. */
    public void applyToTheCollector() {
        Path tasks = Path.of("/proc/self/task");
        KernelFiles.names(tasks)
                .filter(id ->
                        KernelFiles.readOrEmpty(tasks.resolve(id + "/comm")).equals("VM Thread"))
                .forEach(id -> applyTo(Integer.parseInt(id)));
    }

    private void applyTo(int thread) {
        ByteBuffer attributes = Native.struct(ATTRIBUTES_SIZE).putInt(ATTRIBUTES_SIZE);
        attributes.putInt(NICE_OFFSET, nice).putLong(SLICE_OFFSET, sliceNanos);
        Native.C.syscall(Abi.HERE.schedSetattr(), thread, attributes.array(), 0, 0);
    }
}

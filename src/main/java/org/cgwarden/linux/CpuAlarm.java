package org.cgwarden.linux;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Span;

/**
 * Wakes the agent when a cgroup has run for a set time on any one of its CPUs. The alarm decides nothing: the agent
 * then reads the cgroup's own counter. Opening and closing can block.
 */
@SuppressWarnings("ByteBufferBackingArray") // A struct is always a whole array.
public final class CpuAlarm implements AutoCloseable {
    private static final int ATTRIBUTES_SIZE = 64;
    private static final int SOFTWARE = 1;
    private static final int PERIOD_OFFSET = 16;
    private static final int WAKE_UP_OFFSET = 48;
    private static final int CGROUP_AND_CLOEXEC = 4 | 8;
    private static final int READ_ONLY = 1;
    private static final int SHARED = 1;
    private static final long RING_SIZE = 2L * Native.C.getpagesize();

    private final List<Fd> counters = new ArrayList<>();
    private final List<Long> rings = new ArrayList<>();
    private final List<EventLoop.Watch> watches = new ArrayList<>();

    private CpuAlarm() {}

    public static CpuAlarm open(Path cgroup, CpuSet cpus) {
        // The configuration 0 of the software type is the CPU clock. The first period is a placeholder.
        ByteBuffer attributes = Native.struct(ATTRIBUTES_SIZE).putInt(SOFTWARE).putInt(ATTRIBUTES_SIZE);
        attributes.putLong(PERIOD_OFFSET, Span.seconds(1).nanos()).putInt(WAKE_UP_OFFSET, 1);
        CpuAlarm alarm = new CpuAlarm();
        try (Fd directory = Fd.toRead(cgroup)) {
            cpus.stream().forEach(cpu -> alarm.add(attributes.array(), directory, cpu));
            return alarm;
        } catch (SystemError refused) {
            alarm.close();
            throw refused;
        }
    }

    private void add(byte[] attributes, Fd cgroup, int cpu) {
        long fd = Native.C.syscall(Abi.HERE.perfEventOpen(), attributes, cgroup.number(), cpu, -1, CGROUP_AND_CLOEXEC);
        counters.add(new Fd(Native.checked(fd, "open a perf event")));
        // Without a ring buffer the event polls as hung up. A read-only ring overwrites itself, so it never fills.
        long ring = Native.C.mmap(0, RING_SIZE, READ_ONLY, SHARED, (int) fd, 0);
        if (ring == -1) {
            throw Native.failure("map a perf event");
        }
        rings.add(ring);
    }

    /**
     * Watches each perf event directly, never through a second epoll. Polling a perf event clears its readiness, and
     * epoll polls each event once more before it reports it, so a second epoll would lose the alarm.
     */
    public void listen(EventLoop loop, Runnable handler) {
        try {
            counters.forEach(counter -> watches.add(loop.watch(counter, Fd.READABLE, handler)));
        } catch (SystemError refused) {
            close();
            throw refused;
        }
    }

    public void ringAfter(Span timeOnAnyCpu) {
        byte[] period = Native.struct(Long.BYTES).putLong(timeOnAnyCpu.nanos()).array();
        for (Fd counter : counters) {
            Native.checked(
                    Native.C.syscall(Abi.HERE.ioctl(), counter.number(), Abi.HERE.perfSetPeriod(), period),
                    "set a perf event's period");
        }
    }

    @Override
    public void close() {
        watches.forEach(EventLoop.Watch::cancel);
        rings.forEach(ring -> Native.C.munmap(ring, RING_SIZE));
        rings.clear();
        counters.forEach(Fd::close);
    }
}

package org.cgwarden.linux.gpu;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.collect.Maps;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import jnr.ffi.LibraryLoader;
import org.cgwarden.linux.Native;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Gpu;
import org.cgwarden.model.usage.GpuReading;
import org.cgwarden.tools.LogOnce;
import org.cgwarden.tools.TimedCalls;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads NVIDIA's GPUs. The library is loaded at the first call. Any thread may call, and waits two seconds at most. */
public final class Nvml {
    private static final Logger LOG = LoggerFactory.getLogger(Nvml.class);
    private static final Span PATIENCE = Span.seconds(2);
    private static final int LONGEST_TEXT = 96;

    /** A little longer than the longest time between two readings. */
    private static final long LATELY_MILLIS = 11_000;

    private static final int MOST_SAMPLES = 1024;
    private static final int UTILIZATION_SAMPLES = 1;
    private static final int UNSIGNED_INT = 1;

    /** NVML names a structure by its size and its version. */
    private static final long MEMORY_V2 = 5 * Long.BYTES | 2 << 24;

    private final TimedCalls<Map<String, GpuReading>> driver = new TimedCalls<>("nvml", 2);
    private final LogOnce faults = new LogOnce(LOG);

    /**
     * The library's handles by minor number, which need not be the library's index. Its lock guards the library too.
     */
    private final Map<Integer, Long> handles = new HashMap<>();

    private @Nullable NvmlLibrary library;
    private boolean started;

    /** The readings, under the keys of {@code gpus}. A GPU that cannot be read is left out. */
    public synchronized Map<String, GpuReading> read(Map<String, Gpu> gpus) {
        if (gpus.isEmpty()) {
            return Map.of();
        }
        try {
            Map<String, GpuReading> readings = driver.callAlone(this, PATIENCE, () -> ask(gpus));
            faults.clearAll();
            return readings;
        } catch (IOException | RuntimeException failed) {
            faults.warn(
                    this,
                    "nvml: {}; its figures are unknown meanwhile",
                    Text.quote(String.valueOf(failed.getMessage())));
            return Map.of();
        }
    }

    /**
     * Closes the driver's files until the next reading, because open files keep a GPU from being reset. Does not wait.
     */
    @SuppressWarnings("CheckReturnValue") // A driver that hangs here fails the next reading, which is logged.
    public void letGo() {
        driver.start("shutdown", () -> {
            synchronized (handles) {
                if (started && library != null) {
                    started = false;
                    handles.clear();
                    LOG.debug("nvmlShutdown gave {}", library.nvmlShutdown());
                }
                return Map.of();
            }
        });
    }

    private Map<String, GpuReading> ask(Map<String, Gpu> gpus) {
        synchronized (handles) {
            NvmlLibrary nvml = open();
            if (!gpus.values().stream().map(Gpu::minor).allMatch(handles::containsKey)) {
                list(nvml);
            }
            return Map.copyOf(Maps.transformValues(
                    Maps.filterValues(gpus, gpu -> handles.containsKey(gpu.minor())), gpu -> read(nvml, gpu.minor())));
        }
    }

    private NvmlLibrary open() {
        if (library == null) {
            library = LibraryLoader.create(NvmlLibrary.class).failImmediately().load("libnvidia-ml.so.1");
        }
        int status = started ? 0 : library.nvmlInit_v2();
        if (status != 0) {
            throw Refusal.ofNode("nvmlInit gave error " + status);
        }
        started = true;
        return library;
    }

    private void list(NvmlLibrary nvml) {
        int[] count = {0};
        int listed = nvml.nvmlDeviceGetCount_v2(count) == 0 ? Math.min(count[0], Gpu.MOST) : 0;
        for (int index = 0; index < listed; index++) {
            long[] device = {0};
            int[] minor = {0};
            if (nvml.nvmlDeviceGetHandleByIndex_v2(index, device) == 0
                    && nvml.nvmlDeviceGetMinorNumber(device[0], minor) == 0) {
                handles.put(minor[0], device[0]);
            }
        }
    }

    private GpuReading read(NvmlLibrary nvml, int minor) {
        long device = Objects.requireNonNull(handles.get(minor));
        int[] rates = new int[2];
        long[] memory = memory(nvml, device);
        boolean busyKnown =
                succeeds(() -> nvml.nvmlDeviceGetUtilizationRates(device, rates)) && rates[0] >= 0 && rates[0] <= 100;
        boolean memoryKnown = memory[1] >= 0 && memory[1] <= memory[0];
        return new GpuReading(
                minor,
                text(into -> nvml.nvmlDeviceGetUUID(device, into, into.length)),
                text(into -> nvml.nvmlDeviceGetName(device, into, into.length)),
                busyKnown ? rates[0] / 100.0 : null,
                memoryKnown ? new Size(memory[1]) : null,
                memoryKnown ? new Size(memory[0]) : null,
                busyKnown ? Math.max(rates[0], busiestLately(nvml, device)) / 100.0 : null);
    }

    /** The highest percentage among the driver's own recent samples. These show a burst between two readings. */
    @SuppressWarnings("ByteBufferBackingArray") // A struct is always a whole array.
    private static int busiestLately(NvmlLibrary nvml, long device) {
        long since = TimeUnit.MILLISECONDS.toMicros(System.currentTimeMillis() - LATELY_MILLIS);
        int[] type = {0};
        int[] count = {MOST_SAMPLES};
        // Each sample is a time and a value, of eight bytes each.
        ByteBuffer samples = Native.struct(2 * Long.BYTES * MOST_SAMPLES);
        if (!succeeds(() -> nvml.nvmlDeviceGetSamples(device, UTILIZATION_SAMPLES, since, type, count, samples.array()))
                || type[0] != UNSIGNED_INT) {
            return 0;
        }
        return IntStream.range(0, Math.min(count[0], MOST_SAMPLES))
                .map(index -> samples.getInt((2 * index + 1) * Long.BYTES))
                .filter(percent -> percent <= 100)
                .reduce(0, Math::max);
    }

    /**
     * The total and the used bytes, or -1. The older call counts as used the hundreds of MiB that the driver reserves.
     */
    private static long[] memory(NvmlLibrary nvml, long device) {
        long[] bytes = {MEMORY_V2, 0, 0, 0, 0};
        if (succeeds(() -> nvml.nvmlDeviceGetMemoryInfo_v2(device, bytes))) {
            return new long[] {bytes[1], bytes[4]};
        }
        return succeeds(() -> nvml.nvmlDeviceGetMemoryInfo(device, bytes))
                ? new long[] {bytes[0], bytes[2]}
                : new long[] {-1, -1};
    }

    private static @Nullable String text(ToIntFunction<byte[]> call) {
        byte[] bytes = new byte[LONGEST_TEXT];
        return succeeds(() -> call.applyAsInt(bytes))
                ? Text.printable(Splitter.on('\0')
                        .split(new String(bytes, UTF_8))
                        .iterator()
                        .next())
                : null;
    }

    /** An old driver may lack a call. */
    private static boolean succeeds(IntSupplier call) {
        try {
            return call.getAsInt() == 0;
        } catch (UnsatisfiedLinkError missing) {
            return false;
        }
    }
}

package org.cgwarden.linux.gpu;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import jnr.ffi.LibraryLoader;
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

    private final TimedCalls<Map<String, GpuReading>> driver = new TimedCalls<>("nvml", 1);
    private final LogOnce faults = new LogOnce(LOG);

    /** By minor number, which need not be the library's index. Only the driver's thread touches these two. */
    private final Map<Integer, Long> handles = new HashMap<>();

    private @Nullable NvmlLibrary library;

    /** By device. One of which nothing can be learnt is left out. */
    public synchronized Map<String, GpuReading> read(List<Gpu> gpus) {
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

    private Map<String, GpuReading> ask(List<Gpu> gpus) {
        NvmlLibrary nvml = open();
        if (!gpus.stream().map(Gpu::minor).allMatch(handles::containsKey)) {
            list(nvml);
        }
        return gpus.stream()
                .filter(gpu -> handles.containsKey(gpu.minor()))
                .collect(Collectors.toMap(Gpu::device, gpu -> read(nvml, gpu.minor())));
    }

    private NvmlLibrary open() {
        if (library == null) {
            NvmlLibrary loaded =
                    LibraryLoader.create(NvmlLibrary.class).failImmediately().load("libnvidia-ml.so.1");
            int status = loaded.nvmlInit_v2();
            if (status != 0) {
                throw Refusal.ofNode("nvmlInit gave error " + status);
            }
            library = loaded;
        }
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
        long[] memory = new long[3];
        boolean busyKnown =
                succeeds(() -> nvml.nvmlDeviceGetUtilizationRates(device, rates)) && rates[0] >= 0 && rates[0] <= 100;
        boolean memoryKnown = succeeds(() -> nvml.nvmlDeviceGetMemoryInfo(device, memory))
                && memory[2] >= 0
                && memory[2] <= memory[0];
        return new GpuReading(
                minor,
                text(into -> nvml.nvmlDeviceGetUUID(device, into, into.length)),
                text(into -> nvml.nvmlDeviceGetName(device, into, into.length)),
                busyKnown ? rates[0] / 100.0 : null,
                memoryKnown ? new Size(memory[2]) : null,
                memoryKnown ? new Size(memory[0]) : null);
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

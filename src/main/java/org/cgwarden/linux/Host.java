package org.cgwarden.linux;

import com.google.common.base.Splitter;
import java.nio.file.Path;
import java.util.Optional;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Size;

/** Facts about the machine. */
public final class Host {
    private static final Path MEMORY_INFO = Path.of("/proc/meminfo");

    private Host() {}

    public static String name() {
        return shortName(KernelFiles.read(Path.of("/proc/sys/kernel/hostname")));
    }

    public static String shortName(String host) {
        return Splitter.on('.').splitToList(host).get(0);
    }

    /** Changes at each boot. */
    public static String bootId() {
        return KernelFiles.read(Path.of("/proc/sys/kernel/random/boot_id"));
    }

    public static CpuSet onlineCpus() {
        return CpuSet.parse(KernelFiles.read(Path.of("/sys/devices/system/cpu/online")));
    }

    public static Size memory() {
        return memoryInfo("MemTotal:");
    }

    public static boolean hasSwap() {
        return memoryInfo("SwapTotal:").bytes() > 0;
    }

    public static Size pageSize() {
        return new Size(Native.C.getpagesize());
    }

    /** All shared memory, with the files of every tmpfs. Empty if it cannot be read. */
    public static Optional<Size> sharedMemory() {
        return find("Shmem:", KernelFiles.readOrEmpty(MEMORY_INFO));
    }

    private static Size memoryInfo(String key) {
        return find(key, KernelFiles.read(MEMORY_INFO)).orElse(Size.ZERO);
    }

    private static Optional<Size> find(String key, String memoryInfo) {
        return memoryInfo
                .lines()
                .filter(line -> line.startsWith(key))
                .map(line -> Size.parse(line.substring(key.length())))
                .findFirst();
    }
}

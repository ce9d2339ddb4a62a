package org.cgwarden.model.host;

import com.google.common.primitives.Ints;
import org.cgwarden.model.CpuSet;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/**
 * One GPU of the node.
 *
 * @param index its place in cgwarden's list, which need not be a scheduler's
 * @param bus its PCI address, in whose order a driver counts the GPUs that a process can open; empty if unknown
 * @param near the CPUs of its NUMA node, or none if unknown
 */
public record Gpu(
        int index,
        String device,
        int major,
        int minor,
        @Nullable String uuid,
        String bus,
        CpuSet near) {
    public static final int MOST = 256;
    public static final int NVIDIA_MAJOR = 195;
    public static final int RENDER_MAJOR = 226;

    public static int parseCount(String text) {
        Integer count = Ints.tryParse(text.strip());
        if (count == null || count < 0 || count > MOST) {
            throw Refusal.ofRequest(
                    Text.quote(text) + " is not a number of GPUs: write a whole number from 0 to " + MOST);
        }
        return count;
    }

    /** The device number, which identifies the GPU however the path of its device file is spelt. */
    public String number() {
        return major + ":" + minor;
    }

    public boolean isNvidia() {
        return major == NVIDIA_MAJOR;
    }

    public boolean isAmd() {
        return major == RENDER_MAJOR;
    }
}

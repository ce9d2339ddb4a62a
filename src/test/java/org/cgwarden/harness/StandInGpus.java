package org.cgwarden.harness;

/** Device nodes with NVIDIA's numbers and no driver. Opening one fails with ENXIO if it is allowed, and with EPERM if not. */
public final class StandInGpus {
    public static final String HOME = "/run/gpus";

    /** For the agent's configuration. */
    public static final String DEVICES = "gpus.devices = [\"" + HOME + "/nvidia0\", \"" + HOME + "/nvidia1\"]\n";

    public static final String MAKE =
            "[ -d %1$s ] || { mkdir %1$s && mount -t tmpfs -o dev,mode=755 tmpfs %1$s && cd %1$s && mknod -m 666 nvidia0 c 195 0 && mknod -m 666 nvidia1 c 195 1 && mknod -m 666 nvidiactl c 195 255; }"
                    .formatted(HOME);

    /** A script that prints the nodes that it may open, and then the two variables in brackets. */
    public static final String PROBE = "for node in " + HOME
            + "/*; do LC_ALL=C head -c0 $node 2>&1 | grep -q 'No such device' && echo -n \"${node##*/} \"; done; echo \"[${CUDA_VISIBLE_DEVICES-unset}] [${ROCR_VISIBLE_DEVICES-unset}]\"";

    private StandInGpus() {}
}

package org.cgwarden.linux.gpu;

import jnr.ffi.annotations.Out;

/** The calls of NVIDIA's management library that cgwarden makes. Each gives 0 for success. It is public for jnr-ffi. */
@SuppressWarnings("checkstyle:MethodName")
public interface NvmlLibrary {
    int nvmlInit_v2();

    int nvmlShutdown();

    int nvmlDeviceGetCount_v2(@Out int[] count);

    int nvmlDeviceGetHandleByIndex_v2(int index, @Out long[] device);

    int nvmlDeviceGetMinorNumber(long device, @Out int[] minor);

    int nvmlDeviceGetUUID(long device, @Out byte[] text, int length);

    int nvmlDeviceGetName(long device, @Out byte[] text, int length);

    /** Gives two percentages: how busy the processors are, and how busy the memory bus is. */
    int nvmlDeviceGetUtilizationRates(long device, @Out int[] rates);

    /** Needs driver 510. The structure holds its version, and then the total, reserved, free and used bytes. */
    int nvmlDeviceGetMemoryInfo_v2(long device, long[] memory);

    /** Gives the total, free and used bytes. The used bytes include those that the driver reserves. */
    int nvmlDeviceGetMemoryInfo(long device, @Out long[] memory);

    int nvmlDeviceGetSamples(long device, int kind, long sinceMicros, int[] valueType, int[] count, byte[] samples);
}

package org.cgwarden.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hints from the kernel that something happened to the whole host. They only make the agent look for itself. */
public final class HostEvents {
    private static final Logger LOG = LoggerFactory.getLogger(HostEvents.class);
    private static final int NETLINK = 16;
    private static final int DATAGRAM = 2;
    private static final int DEVICE_EVENTS = 15;

    private static final int MESSAGES_AT_A_TIME = 64;

    private HostEvents() {}

    public static void onCpuHotplug(EventLoop loop, Runnable handler) {
        try {
            int flags = DATAGRAM | Native.CLOEXEC | Native.NONBLOCK;
            Fd socket = new Fd(Native.checked(Native.C.socket(NETLINK, flags, DEVICE_EVENTS), "open a netlink socket"));
            byte[] kernelGroup =
                    Native.struct(12).putShort((short) NETLINK).putInt(8, 1).array();
            Native.checked(Native.C.bind(socket.number(), kernelGroup, kernelGroup.length), "hear device events");
            byte[] message = new byte[8192];
            loop.watch(socket, Fd.READABLE, () -> {
                if (tellsOfCpu(socket, message)) {
                    handler.run();
                }
            });
        } catch (SystemError refused) {
            LOG.info("{}: a CPU that goes offline will not be replaced", refused.getMessage());
        }
    }

    /** The kernel's message begins "online@" or "offline@", so "line@" matches both. */
    private static boolean tellsOfCpu(Fd source, byte[] message) {
        boolean found = false;
        try {
            int length = 1;
            for (int i = 0; i < MESSAGES_AT_A_TIME && length > 0; i++) {
                length = source.read(message);
                found |= length > 0 && new String(message, 0, length, UTF_8).contains("line@/devices/system/cpu/");
            }
            return found;
        } catch (SystemError overrun) {
            // Messages were dropped, and the wanted one may be among them.
            return true;
        }
    }
}

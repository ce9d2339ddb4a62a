package org.cgwarden.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hints from the kernel that something happened to the whole host. They wake the agent and prove nothing. */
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
            listen(loop, socket, "line@/devices/system/cpu/", handler);
        } catch (SystemError refused) {
            LOG.info("{}: a CPU that goes offline will not be replaced", refused.getMessage());
        }
    }

    private static void listen(EventLoop loop, Fd source, String wanted, Runnable handler) {
        byte[] message = new byte[8192];
        loop.watch(source, Fd.READABLE, () -> {
            if (heard(source, message, wanted)) {
                handler.run();
            }
        });
    }

    private static boolean heard(Fd source, byte[] message, String wanted) {
        boolean found = false;
        try {
            int length = 1;
            for (int i = 0; i < MESSAGES_AT_A_TIME && length > 0; i++) {
                length = source.read(message);
                found |= length > 0 && new String(message, 0, length, UTF_8).contains(wanted);
            }
            return found;
        } catch (SystemError overrun) {
            // Messages were dropped, and the wanted one may be among them.
            return true;
        }
    }
}

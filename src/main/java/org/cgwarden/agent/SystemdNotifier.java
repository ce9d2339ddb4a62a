package org.cgwarden.agent;

import com.google.common.primitives.Longs;
import org.cgwarden.linux.EventLoop;
import org.cgwarden.linux.SystemError;
import org.cgwarden.linux.network.UnixSocket;
import org.cgwarden.model.Span;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells systemd that the agent is ready, and that its event thread still runs. Without systemd it does nothing. */
final class SystemdNotifier {
    private static final Logger LOG = LoggerFactory.getLogger(SystemdNotifier.class);
    private static final int PINGS_PER_TIMEOUT = 3;

    private final @Nullable String socket = System.getenv("NOTIFY_SOCKET");
    private final EventLoop loop;
    private final Span interval;

    SystemdNotifier(EventLoop loop) {
        Long micros = Longs.tryParse(System.getenv().getOrDefault("WATCHDOG_USEC", ""));
        interval = micros == null || micros <= 0 ? Span.UNLIMITED : new Span(1000).times(micros / PINGS_PER_TIMEOUT);
        this.loop = loop;
    }

    void ready() {
        send("READY=1");
        loop.every(interval, () -> send("WATCHDOG=1"));
    }

    void stopping() {
        send("STOPPING=1");
    }

    private void send(String state) {
        try {
            if (socket != null) {
                UnixSocket.sendDatagram(socket, state);
            }
        } catch (SystemError failed) {
            LOG.warn("cannot tell systemd {}: {}", state, failed.getMessage());
        }
    }
}

package org.cgwarden.linux.network;

import com.google.common.net.InetAddresses;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.net.InetAddress;
import org.cgwarden.model.Span;
import org.cgwarden.tools.TimedCalls;

/** Looks up the names of other hosts, and waits at most 2 s for the name service. */
@Singleton
public final class HostNames {
    private static final Span PATIENCE = Span.seconds(2);

    private final TimedCalls<String> lookups = new TimedCalls<>("hosts", 32);

    @Inject
    public HostNames() {}

    /** The host's name, or the address itself if no name comes in time. */
    public String of(InetAddress address) {
        return lookups.start(address, address::getCanonicalHostName)
                .tryAwait(PATIENCE)
                .orElse(InetAddresses.toAddrString(address));
    }
}

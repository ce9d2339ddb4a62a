package org.cgwarden.linux.network;

import com.google.common.net.InetAddresses;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.net.InetAddress;
import org.cgwarden.model.Span;
import org.cgwarden.tools.TimedCalls;

/** The names of other hosts. A slow name service costs a bounded wait. */
@Singleton
public final class HostNames {
    private static final Span PATIENCE = Span.seconds(2);

    private final TimedCalls<String> lookups = new TimedCalls<>("hosts", 32);

    @Inject
    public HostNames() {}

    /** The address itself, if no name comes in time. */
    public String of(InetAddress address) {
        return lookups.start(address, address::getCanonicalHostName)
                .tryAwait(PATIENCE)
                .orElse(InetAddresses.toAddrString(address));
    }
}

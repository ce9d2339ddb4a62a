package org.cgwarden.linux;

import com.google.common.net.InetAddresses;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.net.InetAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** The names of other hosts. A slow name service costs a bounded wait. */
@Singleton
public final class HostNames {
    private static final int PATIENCE_SECONDS = 2;

    private final Executor lookups = Threads.pool("hosts", 4);

    @Inject
    public HostNames() {}

    /** The address itself, if no name comes in time. A lookup that has not begun by then is dropped. */
    public String of(InetAddress address) {
        return CompletableFuture.supplyAsync(address::getCanonicalHostName, lookups)
                .completeOnTimeout(InetAddresses.toAddrString(address), PATIENCE_SECONDS, TimeUnit.SECONDS)
                .join();
    }
}

package org.cgwarden.record;

import com.google.common.collect.Maps;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;

/** How many of this node's records each shared store has yet to get. */
@Singleton
public final class Backlogs {
    private final Map<String, LongSupplier> stores = new ConcurrentHashMap<>();

    @Inject
    public Backlogs() {}

    /** {@code waiting} must not block. */
    public void register(String store, LongSupplier waiting) {
        stores.put(store, waiting);
    }

    /** By store, such as {@code archive} and {@code database}. */
    public Map<String, Long> counts() {
        return new TreeMap<>(Maps.transformValues(stores, LongSupplier::getAsLong));
    }
}

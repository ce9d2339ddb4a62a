package org.cgwarden.record;

import java.util.concurrent.ConcurrentHashMap;
import jakarta.inject.Inject;
import java.util.function.LongSupplier;
import java.util.Map;
import com.google.common.collect.Maps;
import jakarta.inject.Singleton;
import java.util.TreeMap;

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

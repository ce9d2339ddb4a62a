package org.cgwarden.policy;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.cgwarden.model.limit.LimitValues;
import org.cgwarden.model.limit.Source;
import org.jspecify.annotations.Nullable;

/** Limits from several sources, of which the first to state a key decides it. */
final class Layers {

    /**
     * A value and where it came from.
     *
     * @param requested whether the owner or the scheduler asked for it
     * @param layer all the limits that the same source states
     */
    record Choice<T>(T value, Source source, boolean requested, LimitValues layer) {
        Choice(T value, Source source, boolean requested) {
            this(value, source, requested, LimitValues.NONE);
        }
    }

    /** One value of a layer, or null if the layer does not state it. */
    interface Part<T> {
        @Nullable
        T of(LimitValues values);
    }

    private record Layer(LimitValues values, Function<LimitKey, Source> source, boolean requested) {}

    private final List<Layer> layers = new ArrayList<>();

    Layers requested(LimitValues values, Source source) {
        layers.add(new Layer(values, key -> source, true));
        return this;
    }

    Layers defaults(Terms general, List<Rule> rules) {
        for (Rule rule : rules) {
            add(rule.terms().defaults(), rule.title());
        }
        add(general.defaults(), "defaults");
        return this;
    }

    Layers maximum(Terms general, List<Rule> rules) {
        for (Rule rule : rules) {
            add(rule.terms().maximum(), "the maximum of " + rule.title());
        }
        add(general.maximum(), "the maximum");
        return this;
    }

    <T> Choice<T> choose(LimitKey key, Part<T> part, T builtIn) {
        for (Layer layer : layers) {
            T value = part.of(layer.values());
            if (value != null) {
                return new Choice<>(value, layer.source().apply(key), layer.requested(), layer.values());
            }
        }
        return new Choice<>(builtIn, Source.BUILT_IN, false);
    }

    private void add(Stated stated, String title) {
        layers.add(new Layer(stated.values(), key -> stated.placeOf(key).sourceIn(title), false));
    }
}

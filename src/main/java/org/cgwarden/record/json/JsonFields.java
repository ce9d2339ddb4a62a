package org.cgwarden.record.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.Detail;
import org.jspecify.annotations.Nullable;

/** One parsed JSON object. A field of the wrong type, or a required one that is missing, is an illegal argument. */
public final class JsonFields {
    private static final long FARTHEST_SECOND = 1L << 40;

    private final Map<String, Object> values = new HashMap<>();

    private JsonFields() {}

    public static JsonFields parse(String text) throws IOException {
        try (JsonParser parser = RecordJson.JSON.createParser(text)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw new IOException("not a JSON object");
            }
            return read(parser);
        }
    }

    /** The names of the fields that are not null. */
    public Set<String> names() {
        return Collections.unmodifiableSet(values.keySet());
    }

    /** Reads the rest of an object whose opening brace is the parser's current token. */
    static JsonFields read(JsonParser parser) throws IOException {
        JsonFields fields = new JsonFields();
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
            if (parser.nextToken() != JsonToken.VALUE_NULL) {
                fields.values.put(name, value(parser));
            }
        }
        return fields;
    }

    private static Object value(JsonParser parser) throws IOException {
        return switch (parser.currentToken()) {
            case START_OBJECT -> read(parser);
            case START_ARRAY -> list(parser);
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> parser.getDecimalValue();
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            default -> parser.getText();
        };
    }

    private static List<Object> list(JsonParser parser) throws IOException {
        List<Object> items = new ArrayList<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
            items.add(value(parser));
        }
        return items;
    }

    /** The reader's value for a field, or null if the field is null or absent. */
    public <T> @Nullable T optional(String name, Function<String, T> reader) {
        return values.containsKey(name) ? reader.apply(name) : null;
    }

    public boolean has(String name) {
        return values.containsKey(name);
    }

    public String text(String name) {
        return required(name, String.class);
    }

    public boolean flag(String name) {
        return required(name, Boolean.class);
    }

    /** For a flag that earlier releases did not write. */
    boolean isTrue(String name) {
        return has(name) && flag(name);
    }

    public long number(String name) {
        return required(name, BigDecimal.class).longValueExact();
    }

    public int integer(String name) {
        return Math.toIntExact(number(name));
    }

    public Detail detail(String name) {
        return StoredTexts.detail(text(name));
    }

    double share(String name) {
        return Math.max(0, Math.min(1, required(name, BigDecimal.class).doubleValue()));
    }

    Size size(String name) {
        return new Size(number(name));
    }

    Span span(String name) {
        return new Span(required(name, BigDecimal.class).scaleByPowerOfTen(9).longValueExact());
    }

    Instant instant(String name) {
        Instant time = Instant.parse(text(name));
        if (Math.abs(time.getEpochSecond()) > FARTHEST_SECOND) {
            throw new IllegalArgumentException("\"" + name + "\" is out of range");
        }
        return time;
    }

    public JsonFields object(String name) {
        return required(name, JsonFields.class);
    }

    /** An empty list if the field is absent. */
    public List<JsonFields> objects(String name) {
        List<?> items = values.containsKey(name) ? required(name, List.class) : List.of();
        return items.stream()
                .filter(JsonFields.class::isInstance)
                .map(JsonFields.class::cast)
                .toList();
    }

    List<String> texts(String name) {
        List<?> items = required(name, List.class);
        return items.stream().map(String::valueOf).toList();
    }

    private <T> T required(String name, Class<T> type) {
        Object value = values.get(name);
        if (!type.isInstance(value)) {
            throw new IllegalArgumentException("\"" + name + "\" is missing or has the wrong type");
        }
        return type.cast(value);
    }
}

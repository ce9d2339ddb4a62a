package org.cgwarden.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;

/** One job as {@code --json} prints it. Asking for a number that is missing or null fails the test. */
public record JobReport(JsonNode json) {
    public static final long MIB = 1 << 20;

    /** The string at a key, or at a path such as {@code limit_sources/pids}. Null reads as "null". */
    public String text(String key) {
        return at(key).asText();
    }

    public double number(String key) {
        assertThat(at(key).isNumber()).as("%s is a number in %s", key, json).isTrue();
        return at(key).asDouble();
    }

    public List<String> list(String key) {
        return Lists.newArrayList(at(key)).stream().map(JsonNode::asText).toList();
    }

    public boolean isNull(String key) {
        return at(key).isNull();
    }

    public double cpuSeconds() {
        return number("cpu_seconds");
    }

    public double mebibytes(String key) {
        return number(key) / MIB;
    }

    @CanIgnoreReturnValue
    public JobReport expectRunning() {
        assertThat(List.of(text("state"), text("reason"))).as("%s", json).containsExactly("running", "null");
        return this;
    }

    @CanIgnoreReturnValue
    public JobReport expectEnded(String reason) {
        assertThat(List.of(text("state"), text("reason"))).as("%s", json).containsExactly("ended", reason);
        return this;
    }

    private JsonNode at(String key) {
        JsonNode value = json.at("/" + key);
        assertThat(value.isMissingNode()).as("%s is missing from %s", key, json).isFalse();
        return value;
    }
}

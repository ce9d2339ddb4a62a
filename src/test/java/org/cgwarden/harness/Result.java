package org.cgwarden.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;

/** How a script ended. Death by a signal is 128 + its number. */
public record Result(String script, int status, String out, String err) {
    /** Fails the test, showing all that was printed, unless the status is 0. */
    @CanIgnoreReturnValue
    public Result ok() {
        return expect(0);
    }

    @CanIgnoreReturnValue
    public Result expect(int expected) {
        assertThat(status).as("%s", this).isEqualTo(expected);
        return this;
    }

    /** The standard output of a script that must have succeeded, trimmed. */
    public String text() {
        return ok().out.strip();
    }

    public List<String> lines() {
        return ok().out.lines().toList();
    }

    public long number() {
        return Long.parseLong(text());
    }

    public JsonNode json() {
        try {
            return NodeShell.JSON.readTree(text());
        } catch (JsonProcessingException e) {
            throw new AssertionError("not JSON: " + this, e);
        }
    }

    @Override
    public String toString() {
        return "status " + status + " from: " + script + "\n-- out --\n" + out + "-- err --\n" + err;
    }
}

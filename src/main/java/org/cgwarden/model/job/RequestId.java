package org.cgwarden.model.job;

import java.util.regex.Pattern;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;

/** Chosen at random by a launcher, and the same each time it resends a request. */
public record RequestId(String hex) {
    private static final Pattern VALID = Pattern.compile("[0-9a-f]{16,64}");

    public RequestId {
        if (!VALID.matcher(hex).matches()) {
            throw Refusal.ofRequest("bad request id " + Text.quote(hex) + ": use the launcher that came with cgwarden");
        }
    }
}

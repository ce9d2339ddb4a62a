package org.cgwarden.model.job;

import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;

/** The permanent name of one attempt of one job, used for its state file, its cgroups and its record. */
public record JobKey(String hex) {
    private static final Pattern VALID = Pattern.compile("[0-9a-f]{16}");

    public JobKey {
        if (!VALID.matcher(hex).matches()) {
            throw Refusal.ofRequest("bad job key " + Text.quote(hex) + ": expected 16 hexadecimal digits");
        }
    }

    public static JobKey random() {
        return new JobKey(HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong()));
    }

    public long number() {
        return HexFormat.fromHexDigitsToLong(hex);
    }

    @Override
    public String toString() {
        return hex;
    }
}

package org.cgwarden.scheduler;

import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import java.util.Collection;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobId;

/** Reads the variables that a scheduler gives its hooks. */
public final class Variables {
    private static final Pattern NUMBER = Pattern.compile("[0-9]{1,18}");

    private Variables() {}

    public static String required(Map<String, String> env, String name) {
        String value = env.get(name);
        if (value == null || value.isBlank()) {
            throw Refusal.ofRequest(name + " is not set: use --from only in a hook of that scheduler");
        }
        return value;
    }

    /** Accepts only digits, so that the value is safe as an argument of a scheduler's command. */
    public static String number(Map<String, String> env, String name) {
        String value = required(env, name);
        if (!NUMBER.matcher(value).matches()) {
            throw Refusal.ofRequest(name + " is " + Text.quote(value) + ", not a number: leave it to the scheduler");
        }
        return value;
    }

    public static int count(Map<String, String> env, String name) {
        return Ints.saturatedCast(Long.parseLong(number(env, name)));
    }

    /** An array task's id if the variable holds an index above 0, and otherwise the plain job's. */
    public static JobId task(Map<String, String> env, String job, String index) {
        Long task = Longs.tryParse(env.getOrDefault(index, ""));
        return new JobId(number(env, job) + (task == null || task < 1 ? "" : "_" + task));
    }

    public static Map<String, String> only(Map<String, String> env, Collection<String> names) {
        return names.stream().filter(env::containsKey).collect(Collectors.toMap(name -> name, env::get));
    }
}

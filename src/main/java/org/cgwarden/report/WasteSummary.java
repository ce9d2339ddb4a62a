package org.cgwarden.report;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Size;
import org.cgwarden.model.Uid;

/** Users ranked by the core-hours, then the memory, that they held and did not use. What is unknown is not waste. */
public final class WasteSummary {
    private static final List<String> KEYS = List.of(
            "user", "jobs", "killed", "core_hours", "wasted_core_hours", "memory_gib_hours", "wasted_memory_gib_hours");
    private static final double HOUR = 3600;
    private static final double GIB = 1 << 30;

    private final Map<Uid, User> users = new LinkedHashMap<>();

    private static final class User {
        private final String name;
        private long jobs;
        private long killed;
        private double coreHours;
        private double wastedCoreHours;
        private double memoryHours;
        private double wastedMemoryHours;

        User(String name) {
            this.name = name;
        }

        List<Object> values() {
            return List.of(name, jobs, killed, coreHours, wastedCoreHours, memoryHours, wastedMemoryHours);
        }
    }

    public void add(JobRecord job) {
        User user = users.computeIfAbsent(
                job.facts().uid(), uid -> new User(job.facts().user()));
        user.jobs++;
        user.killed += job.wasKilled() ? 1 : 0;
        double held = job.active().toSeconds() * job.cpusHeld() / HOUR;
        user.coreHours += held;
        user.wastedCoreHours += held * (1 - Objects.requireNonNullElse(job.cpuEfficiency(), 1.0));
        Size limit = job.limits().memory().value();
        if (!limit.isUnlimited()) {
            double hours = job.wall().toSeconds() / HOUR;
            Size needed = Objects.requireNonNullElse(new MemoryUse(job).needed(), limit);
            user.memoryHours += hours * limit.bytes() / GIB;
            user.wastedMemoryHours += hours * Math.max(0, limit.bytes() - needed.bytes()) / GIB;
        }
    }

    public void printTable(PrintWriter out, boolean coloured) {
        Table table =
                new Table(out, coloured, "USER", ">JOBS", ">KILLED", ">CORE-HOURS", ">WASTED", ">GIB-HOURS", ">WASTED");
        for (User user : ranked()) {
            table.row(
                    user.name,
                    user.jobs,
                    user.killed,
                    figure(user.coreHours),
                    wasted(user.wastedCoreHours, user.coreHours),
                    figure(user.memoryHours),
                    wasted(user.wastedMemoryHours, user.memoryHours));
        }
        table.finish();
    }

    public void printCsv(PrintWriter out) {
        Csv csv = new Csv(out, KEYS);
        ranked().forEach(user -> csv.row(user.values().toArray()));
        csv.finish();
    }

    public void write(JsonGenerator json) throws IOException {
        json.writeStartArray();
        for (User user : ranked()) {
            json.writeStartObject();
            List<Object> values = user.values();
            for (int index = 0; index < KEYS.size(); index++) {
                json.writeObjectField(KEYS.get(index), values.get(index));
            }
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private List<User> ranked() {
        return users.values().stream()
                .sorted(Comparator.<User>comparingDouble(user -> -user.wastedCoreHours)
                        .thenComparingDouble(user -> -user.wastedMemoryHours))
                .toList();
    }

    private static String wasted(double part, double whole) {
        return whole == 0 ? "-" : figure(part) + " (" + Words.percent(part / whole) + ")";
    }

    private static String figure(double hours) {
        return hours >= 1
                ? Decimals.rounded(hours, hours < 100 ? 1 : 0)
                : BigDecimal.valueOf(hours)
                        .round(new MathContext(2))
                        .stripTrailingZeros()
                        .toPlainString();
    }
}

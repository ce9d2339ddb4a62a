package org.cgwarden.cli.query;

import com.google.common.base.Splitter;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.cgwarden.model.job.JobId;
import org.cgwarden.model.job.Labels;
import org.cgwarden.model.job.Reason;
import org.cgwarden.record.Attribute;
import org.cgwarden.record.Selection;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options that choose ended jobs. */
final class HistoryFilter {
    private static final Pattern DATE = Pattern.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}");
    private static final Pattern OFFSET = Pattern.compile("T.*[Z+-]");

    @Option(
            names = {"-u", "--user"},
            paramLabel = "NAME",
            description = "Only this user's jobs.")
    private @Nullable String user;

    @Option(
            names = {"--queue", "--partition"},
            paramLabel = "NAME",
            description = "Only this queue's or partition's jobs.")
    private @Nullable String queue;

    @Option(
            names = "--name",
            paramLabel = "NAME",
            description = "Only jobs of this name. * is any text, ? any character.")
    private @Nullable String name;

    @Option(names = "--account", paramLabel = "NAME", description = "Only this account's jobs.")
    private @Nullable String account;

    @Option(names = "--qos", paramLabel = "NAME", description = "Only jobs of this quality of service.")
    private @Nullable String qos;

    @Option(names = "--failed", description = "Only jobs that did not end with status 0.")
    private boolean failed;

    @Option(names = "--node", paramLabel = "NAME", description = "Only jobs that ran on this node.")
    private @Nullable String node;

    @Option(
            names = {"-j", "--job"},
            paramLabel = "ID",
            description = "Only this job's attempts, or this array's tasks.")
    private @Nullable JobId job;

    @Option(
            names = "--reason",
            paramLabel = "LIST",
            completionCandidates = Candidates.Reasons.class,
            description = "Only these reasons, such as memory-limit,killed.")
    private @Nullable String reasons;

    @Option(names = "--exceeded", description = "Only audited jobs that enforcement would have killed.")
    private boolean exceeded;

    @Option(names = "--since", paramLabel = "WHEN", description = "Only jobs that ended then or later.")
    private @Nullable String since;

    @Option(names = "--until", paramLabel = "WHEN", description = "Only jobs that ended before then.")
    private @Nullable String until;

    @Spec
    private CommandSpec spec;

    /** The filters that were given, for a message. Empty if there are none. */
    String given() {
        List<String> words = new ArrayList<>();
        for (OptionSpec option : spec.options()) {
            Object value = option.getValue();
            if (value != null && !value.equals(false)) {
                String names = Stream.of(option.names())
                        .filter(each -> each.startsWith("--"))
                        .collect(Collectors.joining("/"));
                words.add(value.equals(true) ? names : names + " " + Text.quote(value.toString()));
            }
        }
        return String.join(" ", words);
    }

    /** A hint for an empty answer, if the user wrote a filter as sacct takes it. Otherwise empty. */
    String hint() {
        if (Stream.of(user, queue, account, qos, node)
                .anyMatch(value -> value != null && value.matches(".*[,\\[].*"))) {
            return "; a filter takes one name, not a list";
        }
        return job == null ? "" : EmptyAnswer.aboutStep(job);
    }

    /** The options' values, checked. */
    Selection selection(Instant now) {
        Instant from = since == null ? null : moment(since, now);
        Instant to = until == null ? null : moment(until, now);
        if (from != null && to != null && !from.isBefore(to)) {
            throw Refusal.ofRequest("--since " + Text.quote(String.valueOf(since)) + " is not before --until "
                    + Text.quote(String.valueOf(until)) + ": a date means its midnight, and 2h two hours ago");
        }
        Set<Reason> wanted = EnumSet.noneOf(Reason.class);
        if ("failed".equals(reasons)) {
            throw Refusal.ofRequest("a job that shows as failed has the reason completed: choose it with --failed");
        }
        if (reasons != null) {
            Splitter.on(',').split(reasons).forEach(word -> wanted.add(Keyword.parse(Reason.class, word)));
        }
        Map<Attribute, @Nullable String> attributes = new EnumMap<>(Attribute.class);
        attributes.put(Attribute.USER, user);
        attributes.put(Attribute.QUEUE, queue);
        attributes.put(Attribute.NAME, Labels.cut(name));
        attributes.put(Attribute.ACCOUNT, Labels.cut(account));
        attributes.put(Attribute.QOS, Labels.cut(qos));
        attributes.put(Attribute.NODE, node);
        attributes.values().removeIf(Objects::isNull);
        return new Selection(attributes, job, Set.of(), failed, wanted, exceeded, from, to);
    }

    boolean exceeded() {
        return exceeded;
    }

    static Instant moment(String text, Instant now) {
        String plain = text.strip().toUpperCase(Locale.ROOT);
        ZoneId zone = ZoneId.systemDefault();
        try {
            if (plain.equals("TODAY") || plain.equals("YESTERDAY")) {
                return LocalDate.ofInstant(now, zone)
                        .minusDays(plain.equals("TODAY") ? 0 : 1)
                        .atStartOfDay(zone)
                        .toInstant();
            }
            if (DATE.matcher(plain).matches()) {
                return LocalDate.parse(plain).atStartOfDay(zone).toInstant();
            }
            if (DATE.matcher(plain).lookingAt()) {
                String iso = plain.replace(' ', 'T');
                return OFFSET.matcher(iso).find()
                        ? OffsetDateTime.parse(iso).toInstant()
                        : LocalDateTime.parse(iso).atZone(zone).toInstant();
            }
            // Refuse 14:00:00, which a user would mean as a time of day and not as 14 hours ago.
            if (plain.contains(":")) {
                throw notAMoment(text);
            }
            return now.minusNanos(Span.parse(plain.replaceFirst(" AGO$", "")).nanos());
        } catch (DateTimeException | Refusal e) {
            throw notAMoment(text);
        }
    }

    private static Refusal notAMoment(String text) {
        return Refusal.ofRequest(Text.quote(text)
                + " is not a moment: write it like 2026-03-01, \"2026-03-01 14:00\", today, or 2h for two hours ago");
    }
}

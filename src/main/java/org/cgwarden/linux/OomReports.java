package org.cgwarden.linux;

import com.google.common.base.Splitter;
import com.google.common.collect.Comparators;
import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.host.Pid;
import org.cgwarden.model.usage.OomTestimony;
import org.cgwarden.model.usage.ProcessUse;
import org.cgwarden.model.usage.Sighting;
import org.jspecify.annotations.Nullable;

/**
 * Parses and keeps what the kernel's log says of the latest OOM kills. Each kill has a line that names its victim. A
 * table of processes and the cgroup's name come before that line, but the kernel leaves them out in a burst of kills.
 * Process ids are those of the host's own pid namespace.
 */
public final class OomReports {
    private static final int MOST_KEPT = 512;
    private static final Pattern HEADINGS = Pattern.compile("\\[ *pid *] +(.*) name");
    private static final Pattern ROW = Pattern.compile("\\[ *([1-9][0-9]{0,8})] +(-?[0-9].*)");
    private static final Pattern SCOPE = Pattern.compile(
            "oom-kill:.*?,(?:oom_memcg=(.*?)|global_oom),task_memcg=(.*?),task=.*,pid=([0-9]{1,9}),uid=[0-9]+");
    private static final Pattern VICTIM = Pattern.compile(
            "[^(]*Killed process ([1-9][0-9]{0,8}) \\((.*)\\) total-vm:[0-9]+kB, anon-rss:([0-9]{1,15})kB, file-rss:([0-9]{1,15})kB, shmem-rss:([0-9]{1,15})kB.*");
    private static final Pattern GROUP =
            Pattern.compile("Tasks in (.*) are going to be killed due to memory.oom.group set");

    /**
     * {@code home} is the victim's cgroup. {@code limited} is the cgroup that ran out of memory, and {@code table}
     * lists its processes.
     */
    private record Kill(
            Sighting victim,
            @Nullable String home,
            @Nullable String limited,
            List<Sighting> table) {}

    private final Size page;
    private final Deque<Kill> kills = new ArrayDeque<>();
    private final List<Sighting> table = new ArrayList<>();
    private final Map<String, Sighting.Namesakes> byTask = new HashMap<>();
    private List<String> headings = List.of();
    private @Nullable MatchResult scope;
    private Span lostAt = Span.ZERO;
    private @Nullable Span hostAt;

    public OomReports(Size page) {
        this.page = page;
    }

    /**
     * {@code cgroup} is the victim's, or null if the log does not name it. {@code forHost} is false if a cgroup's limit
     * caused the kill.
     */
    public record Hint(@Nullable String cgroup, boolean forHost) {
        static final Hint LOST = new Hint(null, true);
    }

    /** Takes one line of the log. The result is empty unless the line reports a kill. */
    @CanIgnoreReturnValue
    public Optional<Hint> take(String line, Span now) {
        String home = null;
        Matcher match = HEADINGS.matcher(line);
        if (match.matches()) {
            headings = Splitter.on(' ').omitEmptyStrings().splitToList(match.group(1));
            clearTable();
        } else if (match.usePattern(ROW).matches()) {
            takeRow(match, now);
        } else if (match.usePattern(SCOPE).matches()) {
            scope = match.toMatchResult();
            hostAt = match.group(1) == null ? now : hostAt;
        } else if (match.usePattern(GROUP).matches() && !kills.isEmpty()) {
            Kill last = kills.removeLast();
            kills.add(new Kill(last.victim, match.group(1), last.limited, last.table));
        } else if (match.usePattern(VICTIM).matches()) {
            takeVictim(match, now);
            home = kills.getLast().home;
        }
        if (!line.contains("Killed process")) {
            return Optional.empty();
        }
        boolean forHost = !line.startsWith("Memory cgroup");
        hostAt = forHost ? now : hostAt;
        return Optional.of(new Hint(home, forHost));
    }

    /**
     * When the log last told of the whole host running out of memory, or null if it has not. The kernel logs that
     * before it counts the kill, or in a burst of kills an instant after.
     */
    public @Nullable Span hostRanOutAt() {
        return hostAt;
    }

    /** Notes that some lines of the log were lost. */
    public void skip(Span now) {
        lostAt = now;
        clearTable();
        scope = null;
    }

    private void clearTable() {
        table.clear();
        byTask.clear();
    }

    private void takeRow(MatchResult row, Span now) {
        List<String> cells =
                Splitter.on(' ').omitEmptyStrings().limit(headings.size() + 1).splitToList(row.group(2));
        Long pages = cells.size() > headings.size() && headings.contains("rss")
                ? Longs.tryParse(cells.get(headings.indexOf("rss")))
                : null;
        // Slurm keeps its own daemon in each step.
        if (pages != null && pages >= 0 && !cells.get(cells.size() - 1).equals("slurmstepd")) {
            Sighting process = sighting(row.group(1), cells.get(cells.size() - 1), page.times(pages), now);
            table.add(process);
            if (byTask.size() < MOST_KEPT || byTask.containsKey(process.task())) {
                byTask.merge(process.task(), process.namesakes(), Sighting.Namesakes::plus);
            }
            table.sort(Comparator.comparing(Sighting::process, ProcessUse.BY_MEMORY));
            table.subList(Math.min(table.size(), ProcessUse.MOST), table.size()).clear();
        }
    }

    private void takeVictim(MatchResult line, Span now) {
        long kibibytes = IntStream.rangeClosed(3, 5)
                .mapToLong(group -> Long.parseLong(line.group(group)))
                .sum();
        Sighting victim = sighting(line.group(1), line.group(2), new Size(1024).times(kibibytes), now);
        kills.add(
                scope != null && scope.group(3).equals(line.group(1))
                        ? new Kill(
                                victim,
                                scope.group(2),
                                scope.group(1),
                                table.stream()
                                        .map(row -> row.among(byTask.getOrDefault(row.task(), row.namesakes())))
                                        .toList())
                        : new Kill(victim, null, null, List.of()));
        if (kills.size() > MOST_KEPT) {
            lostAt = Comparators.max(lostAt, kills.removeFirst().victim.at());
        }
        clearTable();
        scope = null;
    }

    private static Sighting sighting(String pid, String task, Size memory, Span now) {
        return new Sighting(new ProcessUse(new Pid(Integer.parseInt(pid)), task, memory, null), task, now);
    }

    /** What the log has said, since that time, about cgroups whose paths contain one of {@code cgroups}. */
    public OomTestimony about(List<String> cgroups, Span since) {
        Predicate<@Nullable String> within =
                path -> path != null && cgroups.stream().anyMatch(part -> (path + "/").contains("/" + part + "/"));
        List<Kill> recent =
                kills.stream().filter(kill -> !since.exceeds(kill.victim.at())).toList();
        List<Sighting> own = recent.stream()
                .filter(kill -> within.test(kill.home))
                .findFirst()
                .map(kill -> within.test(kill.limited) && !kill.table.isEmpty() ? kill.table : List.of(kill.victim))
                .orElse(List.of());
        return new OomTestimony(
                own,
                lostAt.exceeds(since)
                        ? List.of()
                        : recent.stream()
                                .filter(kill -> kill.home == null)
                                .map(Kill::victim)
                                .toList());
    }
}

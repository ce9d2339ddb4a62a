package org.cgwarden.scheduler.gridengine;

import com.google.common.base.Splitter;
import com.google.common.base.Suppliers;
import com.google.common.base.Ticker;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * How the cluster defines h_rss and its parallel environments, which the spool does not tell. An unknown definition is
 * read so as to give the higher limit. Only answers that give the higher limit are remembered, so a stale answer never
 * kills a job.
 */
final class GridEngineDefinitions {
    private static final Duration MEMORY = Duration.ofSeconds(30);
    private static final int RELATION_COLUMN = 2;
    private static final int CONSUMABLE_COLUMN = 4;

    /**
     * @param sumsLimits whether the spool's limits are those of all the host's slots together
     * @param oneHost whether it keeps each job on one host, as those for threaded programs do
     */
    record ParallelEnvironment(boolean sumsLimits, boolean oneHost) {
        static final ParallelEnvironment NONE = new ParallelEnvironment(false, true);
    }

    private record Question(Map<String, String> cluster, List<String> words) {}

    private final Supplier<Cache<Question, Map<String, String>>> remembered;

    GridEngineDefinitions(Ticker ticker) {
        remembered = Suppliers.memoize(() -> CacheBuilder.newBuilder()
                .ticker(ticker)
                .expireAfterWrite(MEMORY)
                .build());
    }

    /** Whether h_rss is consumed once for each job or host, however many slots it has. */
    boolean isRssForAllSlots(GridEngineMaster master) {
        Predicate<Map<String, String>> once = table -> Set.of("JOB", "HOST").contains(consumable(table, "h_rss"));
        return recall(master, once, "-sc").filter(once).isPresent();
    }

    static boolean mayBeConsumable(GridEngineMaster master, String name) {
        return master.ask("qconf", "-sc")
                .map(GridEngineMaster::object)
                .filter(table -> consumable(table, name).equals("NO"))
                .isEmpty();
    }

    /**
     * Whether the job has an exclusive resource of the host. An exclusive resource of a queue leaves the host open to
     * other queues.
     */
    static boolean holdsTheHost(GridEngineMaster master, Qstat job, String queue) {
        return job.flagsRequested()
                .filter(name -> master.ask("qconf", "-sc")
                        .map(GridEngineMaster::object)
                        .filter(table -> column(table, name, RELATION_COLUMN).equals("EXCL"))
                        .isPresent())
                .anyMatch(name -> master.ask("qstat", "-xml", "-F", name, "-q", queue)
                        .filter(xml -> xml.contains("<resource name=\"" + name + "\" type=\"hc\""))
                        .isPresent());
    }

    ParallelEnvironment parallelEnvironment(GridEngineMaster master, String name) {
        Map<String, String> definition =
                recall(master, GridEngineDefinitions::sumsLimits, "-sp", name).orElse(Map.of());
        return new ParallelEnvironment(sumsLimits(definition), "$pe_slots".equals(definition.get("allocation_rule")));
    }

    private Optional<Map<String, String>> recall(
            GridEngineMaster master, Predicate<Map<String, String>> lowersLimits, String... words) {
        Question question = new Question(master.cluster(), List.of(words));
        return Optional.ofNullable(remembered.get().getIfPresent(question)).or(() -> {
            Optional<Map<String, String>> answer = master.ask("qconf", words).map(GridEngineMaster::object);
            answer.filter(lowersLimits.negate())
                    .ifPresent(harmless -> remembered.get().put(question, harmless));
            return answer;
        });
    }

    private static String consumable(Map<String, String> complexes, String name) {
        return column(complexes, name, CONSUMABLE_COLUMN);
    }

    private static String column(Map<String, String> complexes, String name, int column) {
        List<String> columns = Splitter.onPattern("\\s+").splitToList(complexes.getOrDefault(name, ""));
        return columns.size() > column ? columns.get(column).toUpperCase(Locale.ROOT) : "";
    }

    /** Open Cluster Scheduler sums the limits over the host's slots when one task forks the others. */
    private static boolean sumsLimits(Map<String, String> definition) {
        Predicate<String> isOn = key -> "TRUE".equalsIgnoreCase(definition.get(key));
        return isOn.test("control_slaves") && (isOn.test("master_forks_slaves") || isOn.test("daemon_forks_slaves"));
    }
}

package org.cgwarden.record;

import java.util.function.Function;
import org.cgwarden.model.job.JobFacts;
import org.cgwarden.report.listing.Grouping;
import org.jspecify.annotations.Nullable;

/**
 * The texts by which a query chooses and groups jobs. The filters, the history's index and the database's columns all
 * follow this list.
 */
public enum Attribute {
    USER("user_name", JobFacts::user),
    QUEUE("queue", JobFacts::queue),
    NAME("name", job -> job.labels().name()),
    ACCOUNT("account", job -> job.labels().account()),
    QOS("qos", job -> job.labels().qos()),
    NODE("node", JobFacts::node);

    private final String column;

    @SuppressWarnings("ImmutableEnumChecker")
    private final Function<JobFacts, @Nullable String> getter;

    Attribute(String column, Function<JobFacts, @Nullable String> getter) {
        this.column = column;
        this.getter = getter;
    }

    public static Attribute groupedBy(Grouping grouping) {
        return valueOf(grouping.name());
    }

    public String column() {
        return column;
    }

    public @Nullable String of(JobFacts job) {
        return getter.apply(job);
    }
}

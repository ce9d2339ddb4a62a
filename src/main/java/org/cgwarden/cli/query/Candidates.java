package org.cgwarden.cli.query;

import java.util.Iterator;
import java.util.List;
import org.cgwarden.model.Keyword;
import org.cgwarden.model.job.Reason;
import org.cgwarden.report.listing.Grouping;
import org.cgwarden.report.listing.RunningOrder;

/**
 * The words that Tab offers for an option that takes an enum's keywords as text. picocli wants a class for each option,
 * and mixes up the words of two options that have the same label.
 */
abstract class Candidates implements Iterable<String> {
    private final List<? extends Keyword> keywords;

    private Candidates(List<? extends Keyword> keywords) {
        this.keywords = keywords;
    }

    @Override
    public Iterator<String> iterator() {
        return keywords.stream().map(Keyword::word).iterator();
    }

    static final class Reasons extends Candidates {
        Reasons() {
            super(Keyword.known(Reason.class));
        }
    }

    static final class Groupings extends Candidates {
        Groupings() {
            super(Keyword.known(Grouping.class));
        }
    }

    static final class Orders extends Candidates {
        Orders() {
            super(Keyword.known(RunningOrder.class));
        }
    }
}

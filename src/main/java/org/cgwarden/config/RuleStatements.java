package org.cgwarden.config;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.cgwarden.policy.ConfigLocation;

/** Hears each statement about {@code rules} in the order of reading, since the parser forgets what one has replaced. */
final class RuleStatements {
    /** Has the group {@code rules}, for what follows the key. */
    static final String SYNTAX =
            "(?<![\\w.-])(?i:rules|\"rules\")\\h*+(?=(?<rules>\\+=|[=:](?:\\s*+(?:null\\b|\\[\\s*+]))?))";

    enum Kind {
        ADDS,
        REPLACES,
        EMPTIES,
        /** The admin has plainly meant to drop them. */
        TAKES_BACK;

        static Kind of(String operator) {
            return operator.startsWith("+")
                    ? ADDS
                    : operator.endsWith("null") ? TAKES_BACK : operator.endsWith("]") ? EMPTIES : REPLACES;
        }
    }

    record Statement(Kind kind, int line) {}

    private final Problems problems;
    private final List<ConfigLocation> schedulerStatus = new ArrayList<>();

    RuleStatements(Problems problems) {
        this.problems = problems;
    }

    void hear(Path file, Statement statement) {
        Kind kind = statement.kind();
        ConfigLocation place = problems.placeOf(file, statement.line());
        if ((kind == Kind.REPLACES || kind == Kind.EMPTIES) && !schedulerStatus.isEmpty()) {
            problems.warn(
                    place,
                    "rules = drops the earlier rules, from " + schedulerStatus.get(0)
                            + " on: add each rule with rules += { ... }, or write rules = null first if that is meant");
        }
        if (kind != Kind.ADDS) {
            schedulerStatus.clear();
        }
        if (kind == Kind.ADDS || kind == Kind.REPLACES) {
            schedulerStatus.add(place);
        }
    }
}

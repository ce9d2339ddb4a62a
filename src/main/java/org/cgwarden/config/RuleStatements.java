package org.cgwarden.config;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.cgwarden.policy.ConfigLocation;

/**
 * Warns when {@code rules = ...} drops earlier rules. It is told each statement about {@code rules} in the order of
 * reading, since the parser forgets the rules that were replaced.
 */
final class RuleStatements {
    /** Matches the key {@code rules}, and captures its operator in the group of that name. */
    static final String SYNTAX =
            "(?<![\\w.-])(?i:rules|\"rules\")\\h*+(?=(?<rules>\\+=|[=:](?:\\s*+(?:null\\b|\\[\\s*+]))?))";

    enum Kind {
        ADDS,
        REPLACES,
        EMPTIES,
        /** {@code rules = null}, by which the admin plainly means to drop the earlier rules. */
        TAKES_BACK;

        static Kind of(String operator) {
            return operator.startsWith("+")
                    ? ADDS
                    : operator.endsWith("null") ? TAKES_BACK : operator.endsWith("]") ? EMPTIES : REPLACES;
        }
    }

    record Statement(Kind kind, int line) {}

    private final Problems problems;
    private final List<ConfigLocation> earlierRules = new ArrayList<>();

    RuleStatements(Problems problems) {
        this.problems = problems;
    }

    void hear(Path file, Statement statement) {
        Kind kind = statement.kind();
        ConfigLocation place = problems.placeOf(file, statement.line());
        if ((kind == Kind.REPLACES || kind == Kind.EMPTIES) && !earlierRules.isEmpty()) {
            problems.warn(
                    place,
                    "rules = drops the earlier rules, from " + earlierRules.get(0)
                            + " on: add each rule with rules += { ... }, or write rules = null first if that is meant");
        }
        if (kind != Kind.ADDS) {
            earlierRules.clear();
        }
        if (kind == Kind.ADDS || kind == Kind.REPLACES) {
            earlierRules.add(place);
        }
    }
}

package org.cgwarden.model.job;

import org.jspecify.annotations.Nullable;

/** What a job is called, and whom it is charged to. All three may be its owner's text, so none is ever refused. */
public record Labels(
        @Nullable String name,
        @Nullable String account,
        @Nullable String qos) {
    public static final Labels NONE = new Labels(null, null, null);

    private static final int LONGEST = 256;

    public Labels {
        name = cut(name);
        account = cut(account);
        qos = cut(qos);
    }

    /** These labels, with each missing one taken from the fallback. */
    public Labels or(Labels fallback) {
        return new Labels(
                name == null ? fallback.name : name,
                account == null ? fallback.account : account,
                qos == null ? fallback.qos : qos);
    }

    /** Shortens a label to the length that a record keeps. An empty label becomes null. */
    public static @Nullable String cut(@Nullable String text) {
        return text == null || text.isEmpty()
                ? null
                : text.substring(
                        0, text.offsetByCodePoints(0, Math.min(LONGEST, text.codePointCount(0, text.length()))));
    }
}

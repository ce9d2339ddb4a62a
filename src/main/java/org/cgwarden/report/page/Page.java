package org.cgwarden.report.page;

import com.google.common.io.Resources;
import com.samskivert.mustache.Mustache;
import java.io.PrintWriter;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.commons.io.function.Uncheck;
import org.cgwarden.model.Decimals;
import org.cgwarden.report.JobReport;
import org.jspecify.annotations.Nullable;

/** Fills a template. Mustache escapes every value, and no template asks for an unescaped value. */
final class Page {
    private static final Pattern WHOLE_NUMBER = Pattern.compile("(?<![0-9.])[0-9]{4,18}(?![0-9])");

    private Page() {}

    static void write(String template, Object model, PrintWriter out) {
        Mustache.compiler()
                .withLoader(name -> new StringReader(source(name)))
                .emptyStringIsFalse(true)
                .compile(source(template))
                .execute(model, out);
    }

    private static String source(String name) {
        String file = name.contains(".") ? name : name + ".mustache";
        return Uncheck.get(() -> Resources.toString(Resources.getResource(Page.class, file), StandardCharsets.UTF_8));
    }

    /** The line at a page's foot. {@code asOf} is when other nodes sent the figures of running jobs. */
    static String dateline(@Nullable Instant asOf) {
        return "Written by cgwarden at " + JobReport.localTime(Instant.now()) + ". Times are in the zone "
                + ZoneId.systemDefault() + "."
                + (asOf == null ? "" : " The figures are as of " + JobReport.localTime(asOf) + ".");
    }

    /** Gives a table's figure thousands separators, and proper signs for its bounds. */
    static String typeset(String figure) {
        return WHOLE_NUMBER
                .matcher(figure.replace(">=", "≥").replace("<=", "≤"))
                .replaceAll(number -> String.format(Locale.ROOT, "%,d", Long.parseLong(number.group())));
    }

    /** A share as a length or a place in SVG, where 100 is the whole. */
    static String percent(double share) {
        return Decimals.rounded(100 * Math.max(0, Math.min(1, share)), 2);
    }
}

package org.cgwarden.report.layout;

import com.fasterxml.jackson.dataformat.csv.CsvFactory;
import com.fasterxml.jackson.dataformat.csv.CsvGenerator;
import com.google.common.base.Strings;
import java.io.PrintWriter;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.io.function.Uncheck;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/** Comma-separated rows in which no text can become a spreadsheet's formula. Unknown and unlimited are empty. */
public final class Csv {
    private final CsvGenerator generator;

    public Csv(PrintWriter out, List<String> headings) {
        generator = Uncheck.get(() -> new CsvFactory().createGenerator(out));
        generator.enable(CsvGenerator.Feature.STRICT_CHECK_FOR_QUOTING);
        row(headings.toArray());
    }

    public void row(@Nullable Object... values) {
        String[] fields = Stream.of(values).map(Csv::field).toArray(String[]::new);
        Uncheck.run(() -> generator.writeArray(fields, 0, fields.length));
    }

    public void finish() {
        Uncheck.run(generator::flush);
    }

    private static String field(@Nullable Object value) {
        if (value == null) {
            return "";
        }
        if (value instanceof Amount<?> amount) {
            return Strings.nullToEmpty(Decimals.inBaseUnits(amount, 6));
        }
        if (value instanceof Double number) {
            return Decimals.rounded(number, 6);
        }
        // Where the list separator is a semicolon, a spreadsheet begins a cell after each one.
        return Text.printable(value.toString()).replaceAll("(^|;)(?=[\\s\"]*[=+@-])", "$1'");
    }
}

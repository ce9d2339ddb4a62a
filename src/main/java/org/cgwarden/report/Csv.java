package org.cgwarden.report;

import com.fasterxml.jackson.dataformat.csv.CsvFactory;
import com.fasterxml.jackson.dataformat.csv.CsvGenerator;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.List;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Decimals;
import org.cgwarden.model.Size;
import org.cgwarden.model.Span;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/** Comma-separated rows in which no text can become a spreadsheet's formula. Unknown and unlimited are empty. */
final class Csv {
    private final CsvGenerator generator;

    Csv(PrintWriter out, List<String> headings) {
        try {
            generator = new CsvFactory().createGenerator(out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        generator.enable(CsvGenerator.Feature.STRICT_CHECK_FOR_QUOTING);
        row(headings.toArray());
    }

    void row(@Nullable Object... values) {
        try {
            generator.writeStartArray();
            for (Object value : values) {
                generator.writeString(field(value));
            }
            generator.writeEndArray();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void finish() {
        try {
            generator.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String field(@Nullable Object value) {
        if (value == null || (value instanceof Amount<?> amount && amount.isUnlimited())) {
            return "";
        }
        if (value instanceof Size size) {
            return Long.toString(size.bytes());
        }
        if (value instanceof Span span) {
            return Decimals.rounded(span.toSeconds(), 6);
        }
        if (value instanceof Double number) {
            return Decimals.rounded(number, 6);
        }
        // Where the list separator is a semicolon, a spreadsheet begins a cell after each one.
        return Text.printable(value.toString()).replaceAll("(^|;)(?=[\\s\"]*[=+@-])", "$1'");
    }
}

package org.cgwarden.report.layout;

import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.cgwarden.model.Amount;
import org.cgwarden.model.Text;
import org.jspecify.annotations.Nullable;

/**
 * An aligned table that streams. Its first rows settle the widths, and a longer cell in a later row widens its column.
 */
public final class Table {
    public static final int ROWS_MEASURED = 2000;

    /** No column is wider than this. A longer cell pushes only its own row out of line. */
    private static final int WIDEST = 64;

    private final PrintWriter out;
    private final boolean coloured;
    private final int[] widths;
    private final boolean[] right;
    private final List<List<Cell>> waiting = new ArrayList<>();
    private final List<Integer> dispensable = new ArrayList<>();
    private final Set<Integer> hidden = new HashSet<>();
    private int room;
    private boolean streaming;

    public enum Colour {
        PLAIN(""),
        BOLD("\033[1m"),
        GREEN("\033[32m"),
        YELLOW("\033[33m"),
        RED("\033[31m");

        private final String code;

        Colour(String code) {
            this.code = code;
        }
    }

    public record Cell(String text, Colour colour) {}

    /** A heading that begins with {@code >} has its column aligned to the right. */
    public Table(PrintWriter out, boolean coloured, String... headings) {
        this.out = out;
        this.coloured = coloured;
        this.widths = new int[headings.length];
        this.right = new boolean[headings.length];
        List<Cell> cells = new ArrayList<>();
        for (int column = 0; column < headings.length; column++) {
            right[column] = headings[column].startsWith(">");
            cells.add(new Cell(headings[column].substring(right[column] ? 1 : 0), Colour.BOLD));
        }
        row(cells.toArray());
    }

    /** Fits the table to the fixed width of a report's text. */
    @CanIgnoreReturnValue
    public Table narrowedBy(String... headings) {
        return narrowedTo(Lines.WIDTH, headings);
    }

    /** Leaves out these columns, in this order, until the table is no wider than that. */
    @CanIgnoreReturnValue
    public Table narrowedTo(int width, String... headings) {
        room = width;
        Stream.of(headings)
                .forEach(heading -> dispensable.add(
                        Lists.transform(waiting.get(0), Cell::text).indexOf(heading)));
        return this;
    }

    public void hide(String heading) {
        hidden.add(Lists.transform(waiting.get(0), Cell::text).indexOf(heading));
    }

    /** Call this before the headings are printed. */
    public void rename(String heading, String other) {
        List<Cell> headings = new ArrayList<>(waiting.get(0));
        int column = Lists.transform(headings, Cell::text).indexOf(heading);
        headings.set(column, new Cell(other, Colour.BOLD));
        waiting.set(0, headings);
        widths[column] = Math.max(widths[column], other.length());
    }

    /** Shows a null or unlimited value as a dash. */
    public void row(@Nullable Object... values) {
        List<Cell> cells = Stream.of(values).map(Table::cell).toList();
        for (int column = 0; column < widths.length; column++) {
            widths[column] = Math.max(
                    widths[column], Math.min(WIDEST, cells.get(column).text().length()));
        }
        waiting.add(cells);
        streaming |= waiting.size() > ROWS_MEASURED;
        if (streaming) {
            finish();
        }
    }

    private static Cell cell(@Nullable Object value) {
        if (value instanceof Cell cell) {
            return cell;
        }
        boolean none = value == null || (value instanceof Amount<?> amount && amount.isUnlimited());
        return new Cell(none ? "-" : Text.printable(String.valueOf(value)), Colour.PLAIN);
    }

    public void finish() {
        for (int column : dispensable) {
            if (IntStream.range(0, widths.length)
                                    .filter(shown -> !hidden.contains(shown))
                                    .map(shown -> widths[shown] + 2)
                                    .sum()
                            - 2
                    > room) {
                hidden.add(column);
            }
        }
        dispensable.clear();
        waiting.forEach(this::print);
        waiting.clear();
    }

    private void print(List<Cell> cells) {
        StringBuilder line = new StringBuilder();
        for (int column = 0; column < widths.length; column++) {
            if (hidden.contains(column)) {
                continue;
            }
            Cell cell = cells.get(column);
            String padding = " ".repeat(Math.max(0, widths[column] - cell.text().length()));
            String text = coloured && cell.colour() != Colour.PLAIN
                    ? cell.colour().code + cell.text() + "\033[0m"
                    : cell.text();
            line.append(right[column] ? padding + text : text + padding).append("  ");
        }
        out.println(line.toString().stripTrailing());
    }
}

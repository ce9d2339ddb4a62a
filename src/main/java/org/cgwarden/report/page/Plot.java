package org.cgwarden.report.page;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A chart, as the template {@code plot} draws it. Places are percentages, so that the chart fits any width and its
 * words keep their size. A style is a class of the style sheet.
 */
final class Plot {
    final String title;
    final List<Label> across = new ArrayList<>();
    final List<Label> up = new ArrayList<>();
    final List<Shape> shapes = new ArrayList<>();
    final List<Dot> dots = new ArrayList<>();
    final List<Mark> marks = new ArrayList<>();
    final Set<Swatch> keys = new LinkedHashSet<>();
    final List<String> notes = new ArrayList<>();

    private final Axis x;
    private final Axis y;

    record Point(double x, double y) {}

    record Label(String at, String text) {}

    record Mark(String at, String text, boolean early) {}

    record Shape(String style, String path) {}

    record Dot(String style, String x, String y) {}

    /** An entry of the legend. */
    record Swatch(String style, String text) {}

    Plot(String title, Axis x, Axis y) {
        this.title = title;
        this.x = x;
        this.y = y;
        x.ticks().forEach(tick -> across.add(new Label(left(tick.value()), tick.label())));
        y.ticks().forEach(tick -> up.add(new Label(top(tick.value()), tick.label())));
    }

    /** Says why there is nothing to draw. */
    static Plot blank(String title, String why) {
        Axis none = new Axis(1, List.of());
        Plot plot = new Plot(title, none, none);
        plot.notes.add(why);
        return plot;
    }

    boolean isBlank() {
        return up.isEmpty();
    }

    /** Fills from the points down to zero, over what was drawn before. */
    void area(Swatch key, List<Point> points) {
        if (!points.isEmpty()) {
            List<Point> outline = new ArrayList<>(points);
            outline.add(new Point(points.get(points.size() - 1).x, 0));
            outline.add(new Point(points.get(0).x, 0));
            line(key, outline);
        }
    }

    void column(Swatch key, double from, double to, double height) {
        if (height > 0) {
            area(key, List.of(new Point(from, height), new Point(to, height)));
        }
    }

    void line(Swatch key, List<Point> points) {
        keys.add(key);
        line(key.style, points);
    }

    /** Draws a line that has no entry in the legend. */
    void line(String style, List<Point> points) {
        shapes.add(new Shape(
                style,
                points.stream()
                        .map(point -> left(point.x) + " " + top(point.y))
                        .collect(Collectors.joining("L", "M", ""))));
    }

    void level(Swatch key, double value) {
        line(key, List.of(new Point(0, value), new Point(x.end(), value)));
    }

    void dot(String style, Point point) {
        dots.add(new Dot(style, left(point.x), top(point.y)));
    }

    /** An upright line with its name above. */
    void mark(String text, double at) {
        marks.add(new Mark(left(at), text, at < x.end() / 2));
    }

    private String left(double value) {
        return Page.percent(value / x.end());
    }

    private String top(double value) {
        return Page.percent(1 - value / y.end());
    }
}

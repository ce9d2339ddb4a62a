package org.cgwarden.report;

import com.google.common.base.Splitter;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.report.layout.Lines;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a text report, sorted into the sections of a web page. So the page and the terminal say the same.
 *
 * @param identity whose job it was, and when it ran
 * @param figures what it used
 * @param remarks all else, such as why it was killed
 */
public record Findings(String headline, List<Row> identity, List<Row> figures, List<Row> remarks, List<Row> advice) {
    private static final String SPEAKER = "cgwarden: ";
    private static final Pattern ROW = Pattern.compile("  (.{7}\\S*) (.*)");
    private static final Pattern GAUGE = Pattern.compile("\\[[#.]+] +([0-9]+)%  (.*)");

    /** The space within an amount, at which a narrow page must not end a line. */
    private static final Pattern UNIT = Pattern.compile("(?<=[0-9]) (?=(?:[KMGTP]iB|B)\\b)");

    private static final Pattern DRAWING = Pattern.compile("[" + Lines.BLOCKS + "]+  (.*)");

    /** {@code percent} is what the row's gauge shows, if it has one. {@code more} are the unlabelled rows under it. */
    public record Row(String label, @Nullable Long percent, String text, List<String> more) {}

    private Findings(String headline) {
        this(headline, new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    }

    /** The findings for one node's part of a job, without advice. */
    public static Findings ofNode(JobRecord node) {
        return read(JobReport.rows(node, List.of()));
    }

    /** With several nodes, the figures are those of the node that gives the job its reason. */
    public static Findings of(WholeJob job) {
        JobRecord lead = job.decisive();
        boolean alone = job.nodes().size() == 1;
        Findings all = read(JobReport.rows(lead, alone ? JobReport.advice(lead) : List.of()));
        String advice = alone ? "" : job.advice().strip();
        if (!advice.isEmpty()) {
            all.advice.add(new Row("", null, Lines.first(advice), List.of()));
            all.advice.addAll(read(advice).advice);
        }
        if (job.lacksNodes()) {
            all.remarks.add(new Row("missing", null, job.gaps().strip().replace('\n', ' '), List.of()));
        }
        return all;
    }

    /** The array's findings, and then those of the first killed task, if there is one. */
    public static List<Findings> of(ArrayReport array) {
        return Splitter.on("\n\n" + SPEAKER)
                .splitToStream(array.rows())
                .map(Findings::read)
                .toList();
    }

    /** An owner's text cannot begin a row, since {@link Text#printable} has spelt out its line breaks. */
    private static Findings read(String report) {
        List<String> lines = report.lines().toList();
        String first = lines.get(0).replaceFirst("^" + SPEAKER, "");
        Findings all = new Findings(Character.toUpperCase(first.charAt(0)) + first.substring(1));
        Row above = new Row("", null, "", new ArrayList<>());
        for (String line : lines) {
            Matcher row = ROW.matcher(line);
            if (row.matches()) {
                above = all.add(row.group(1).strip(), row.group(2), above);
            }
        }
        return all;
    }

    /** Returns the row to which a following line without a label belongs. */
    private Row add(String label, String text, Row above) {
        // A page draws its own charts, and keeps only what the report concludes from one.
        Matcher drawing = DRAWING.matcher(text);
        boolean drawn = isFigure(label.isEmpty() ? above.label : label) && drawing.matches();
        String words = drawn ? drawing.group(1) : text;
        if (drawn && words.startsWith("over time")) {
            return above;
        }
        if (label.isEmpty()
                && !above.label.equals("gpu")
                && !GAUGE.matcher(words).matches()) {
            above.more.add(UNIT.matcher(words).replaceAll("\u00a0"));
            return above;
        }
        String name = label.isEmpty() ? above.label : label;
        Matcher gauge = GAUGE.matcher(words);
        Row row = isFigure(name) && gauge.matches()
                ? new Row(name, Long.valueOf(gauge.group(1)), gauge.group(2), new ArrayList<>())
                : new Row(name, null, words, new ArrayList<>());
        (drawn ? remarks : sectionOf(name)).add(row);
        return row;
    }

    private List<Row> sectionOf(String label) {
        return switch (label) {
            case "job", "name", "ran" -> identity;
            case "next", "advice", "paste", "rerun" -> advice;
            default -> isFigure(label) ? figures : remarks;
        };
    }

    private static boolean isFigure(String label) {
        return List.of("cpu", "memory", "gpu", "wall").contains(label);
    }
}

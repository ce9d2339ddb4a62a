package org.cgwarden.report;

import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.cgwarden.model.job.JobRecord;
import org.cgwarden.report.Advice.Piece;

/** Lays out advice. A text has at most one line to paste, which holds the options of all sentences above it. */
final class AdviceText {
    private AdviceText() {}

    /** Advice for a job that a limit ended. If the job lacked something else too, the line to paste asks for both. */
    static String afterLimit(Piece next, JobRecord job) {
        List<Piece> more = Advice.on(job).stream()
                .filter(piece -> piece.option() != null && !piece.saves())
                .toList();
        return more.isEmpty()
                ? Words.row("next", next.text() + (next.option() == null ? "" : ": " + next.option()))
                : rows("next", Lists.asList(next, more.toArray(Piece[]::new)));
    }

    /** Advice for the short summary at a job's end: what the job lacked, or else its first finding and a saving. */
    static String brief(JobRecord job, List<Piece> pieces, boolean finishing) {
        List<Piece> findings = pieces.stream().filter(piece -> !piece.saves()).toList();
        List<Piece> lacks =
                findings.stream().filter(piece -> piece.option() != null).toList();
        if (!lacks.isEmpty()) {
            return rows("next", lacks);
        }
        String savings = options(pieces);
        return rows("next", findings.stream().limit(1).toList())
                + Words.row("next", savings.isEmpty() ? null : condition(job, finishing) + "ask for less: " + savings);
    }

    /** Advice for a report. A killed job gets no line to paste here, because its kill message has that line. */
    static String full(JobRecord job, List<Piece> pieces) {
        String condition = condition(job, false);
        return rows(
                "advice",
                pieces.stream()
                        .map(piece -> new Piece(
                                (piece.saves() ? condition : "") + piece.text(),
                                job.wasKilled() ? null : piece.option(),
                                piece.saves()))
                        .toList());
    }

    /** Asking for less is safe only after a run that went well. */
    private static String condition(JobRecord job, boolean finishing) {
        if (job.verdict() == null && !finishing) {
            return "if it goes on so, ";
        }
        return job.verdict() == null || job.exitStatus() == null ? "if it went well, " : "";
    }

    private static String rows(String label, List<Piece> pieces) {
        return pieces.stream().map(piece -> Words.row(label, piece.text())).collect(Collectors.joining())
                + Words.row("paste", Strings.emptyToNull(options(pieces)));
    }

    private static String options(List<Piece> pieces) {
        return pieces.stream().map(Piece::option).filter(Objects::nonNull).collect(Collectors.joining(" "));
    }
}

package org.cgwarden.report.listing;

import java.io.PrintWriter;
import org.cgwarden.report.WholeJob;

/** Ended jobs, printed one by one. */
public interface JobList {
    void add(WholeJob job);

    void finish();

    static JobList table(PrintWriter out, boolean coloured, boolean narrow, boolean withExceeded) {
        return new HistoryTable(out, coloured, narrow, withExceeded);
    }

    static JobList csv(PrintWriter out) {
        return new HistoryCsv(out);
    }
}

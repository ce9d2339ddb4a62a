package org.cgwarden.report.page;

import org.cgwarden.report.listing.SummaryTable;
import org.cgwarden.report.listing.Sums;
import org.cgwarden.report.listing.Sums.Column;
import org.cgwarden.report.page.Plot.Swatch;

/** What a summary's page ranks and follows over time. */
enum Resource {
    CPUS("Core-hours", "cpu", Column.CORE_HOURS, Column.WASTED_CORE_HOURS, "wasted"),
    MEMORY("Memory GiB-hours", "memory", Column.MEMORY_GIB_HOURS, Column.WASTED_MEMORY_GIB_HOURS, "wasted"),
    GPUS("GPU-hours", "gpu", Column.GPU_HOURS, Column.IDLE_GPU_HOURS, "idle");

    final String unit;
    final String unusedWord;

    private final String style;
    private final Column held;
    private final Column unused;

    Resource(String unit, String style, Column held, Column unused, String unusedWord) {
        this.unit = unit;
        this.style = style;
        this.held = held;
        this.unused = unused;
        this.unusedWord = unusedWord;
    }

    double held(Sums sums) {
        return sums.get(held);
    }

    /** The hours that were used, or whose use is unknown. */
    double used(Sums sums) {
        return held(sums) - sums.get(unused);
    }

    String heldText(Sums sums) {
        return Page.typeset(SummaryTable.hours(sums, held));
    }

    String unusedText(Sums sums) {
        return Page.typeset(SummaryTable.wasted(sums, unused, held));
    }

    boolean isInDoubt(Sums sums) {
        return sums.isPartial(unused);
    }

    /** Hours of unknown use must not look as if they had been used. */
    Swatch usedKey(boolean inDoubt) {
        return inDoubt ? new Swatch(style + " doubt", "used or unknown") : new Swatch(style, "used");
    }

    Swatch unusedKey() {
        return new Swatch("held", unusedWord);
    }
}

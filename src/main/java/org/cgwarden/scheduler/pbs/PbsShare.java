package org.cgwarden.scheduler.pbs;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Text;

/**
 * A job's chunks on one host, as {@code exec_vnode} lists them: {@code (n1[0]:ncpus=2:mem=1024kb+n1[1]:ngpus=1)+(...)}.
 * Like PBS, it sums each resource over the chunks that state it.
 */
record PbsShare(String chunks) {
    private static final Pattern AMOUNT = Pattern.compile("([0-9]{1,18})([kmgtp]?)([bw]?)");
    private static final int WORD_BYTES = 8;

    /** At least 1, because a chunk may have no CPU. */
    int slots() {
        return Math.max(1, Ints.saturatedCast(sum("ncpus").bytes()));
    }

    int gpus() {
        return Ints.saturatedCast(sum("ngpus").bytes());
    }

    /** Zero if no chunk states any. */
    Size memory() {
        return sum("mem");
    }

    boolean hasSeveralChunks() {
        return chunks.contains(")+");
    }

    /**
     * Whether the job has the whole host. {@code excl} reserves only vnodes, so it fills the host only if the vnode has
     * the host's name. A vnode's own {@code sharing = force_excl} does not show in the job, and widens nothing.
     */
    boolean fills(String host, String place) {
        Pattern whole = Pattern.compile("\\(?" + Pattern.quote(host.replaceFirst("\\..*", "")) + "[:.].*");
        return Splitter.on(':')
                .splitToStream(place)
                .anyMatch(word -> word.equals("exclhost")
                        || (word.equals("excl")
                                && Splitter.on('+')
                                        .splitToStream(chunks.toLowerCase(Locale.ROOT))
                                        .allMatch(whole.asMatchPredicate())));
    }

    private Size sum(String resource) {
        return Pattern.compile(":" + resource + "=([^:+)]*)")
                .matcher(chunks)
                .results()
                .map(found -> amount(resource, found.group(1)))
                .reduce(Size.ZERO, Size::plus);
    }

    private static Size amount(String resource, String text) {
        Matcher parts = AMOUNT.matcher(text.toLowerCase(Locale.ROOT));
        if (!parts.matches()) {
            throw Refusal.ofNode("OpenPBS gives the job " + resource + "=" + Text.quote(text)
                    + ", which is no amount: check the hooks that set it");
        }
        int shift = parts.group(2).isEmpty() ? 0 : 10 * ("kmgtp".indexOf(parts.group(2)) + 1);
        return new Size(Long.parseLong(parts.group(1)))
                .times(1L << shift)
                .times(parts.group(3).equals("w") ? WORD_BYTES : 1);
    }
}

package org.cgwarden.model.job;

import com.google.common.primitives.Ints;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.model.Text;

/** How often a job that runs out of memory is run again with twice as much, and the site's maximum for that memory. */
public record Reruns(int allowed, int asked, Size mostMemory) {
    public static final Reruns NONE = new Reruns(0, 0, Size.UNLIMITED);

    /** Ten doublings give a thousand times the memory. */
    public static final int MOST = 10;

    public static int parse(String text) {
        Integer count = Ints.tryParse(text.strip());
        if (count == null || count < 0 || count > MOST) {
            throw Refusal.ofRequest(
                    Text.quote(text) + " is not a number of reruns: write a whole number from 0 to " + MOST);
        }
        return count;
    }

    public int count() {
        return Math.min(allowed, asked);
    }
}

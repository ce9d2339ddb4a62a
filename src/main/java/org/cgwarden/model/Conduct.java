package org.cgwarden.model;

/**
 * How a job is treated, beside its limits.
 *
 * @param onOomFixed whether a rule states {@code onOom}, so that the owner has no choice
 */
public record Conduct(OnOom onOom, boolean onOomFixed, Summary summary) {
    /** For a job whose rule is not known. */
    public static Conduct fixed(OnOom onOom) {
        return new Conduct(onOom, true, Summary.ALWAYS);
    }

    public Conduct wishing(OnOom wish) {
        return onOomFixed ? this : new Conduct(wish, false, summary);
    }
}

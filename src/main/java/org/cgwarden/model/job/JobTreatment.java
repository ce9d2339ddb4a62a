package org.cgwarden.model.job;

/**
 * How a job is treated, beside its limits.
 *
 * @param onOomFixed whether a rule states {@code onOom}, so that the owner has no choice
 */
public record JobTreatment(OnOom onOom, boolean onOomFixed, Summary summary) {
    /** For a job whose rule is not known. */
    public static JobTreatment fixed(OnOom onOom) {
        return new JobTreatment(onOom, true, Summary.ALWAYS);
    }

    public JobTreatment wishing(OnOom wish) {
        return onOomFixed ? this : new JobTreatment(wish, false, summary);
    }
}

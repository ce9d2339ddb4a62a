package org.cgwarden.policy;

import java.util.List;
import org.cgwarden.model.job.JobTreatment;
import org.cgwarden.model.job.Mode;
import org.cgwarden.model.limit.Limits;

/**
 * What a job gets, and why.
 *
 * @param notices a line for the owner about each thing that they asked for beyond the maximum; none in audit
 * @param rules the rules that applied to the job, in order
 */
public record Grant(
        int slots,
        String slotsSource,
        int gpus,
        String gpusSource,
        Limits limits,
        Mode mode,
        JobTreatment treatment,
        List<String> notices,
        String modeSource,
        String onOomSource,
        String summarySource,
        List<Rule> rules) {
    public Grant with(Limits other, List<String> notes) {
        return new Grant(
                slots,
                slotsSource,
                gpus,
                gpusSource,
                other,
                mode,
                treatment,
                List.copyOf(notes),
                modeSource,
                onOomSource,
                summarySource,
                rules);
    }
}

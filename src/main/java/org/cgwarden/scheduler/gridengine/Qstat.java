package org.cgwarden.scheduler.gridengine;

import com.google.common.base.Splitter;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.cgwarden.model.job.JobId;

/**
 * What {@code qstat -xml} says of one job or task. The text is searched and not parsed, because a control character in
 * any job's name would stop an XML parser. Searching is safe, because an owner's text cannot hold a "&lt;".
 */
record Qstat(String xml, JobId id) {
    /** A job is suspended by its owner or an admin (s), with its queue (S), or for the host's load (T). */
    private static final Pattern SUSPENDED = Pattern.compile("<state>[A-Za-z]*[sST]");

    private static final Pattern FLAG = Pattern.compile("<(?:\\w+_)?hard_request name=\"([^\"]+)\"[^>]*>(?i:true|1)<");

    boolean isSuspended() {
        List<String> parts = Splitter.on('_').splitToList(id.text());
        return rows().filter(row -> parts.size() == 1 || row.contains("<tasks>" + parts.get(1) + "</tasks>"))
                .anyMatch(SUSPENDED.asPredicate());
    }

    /** The job's requests for a resource. Open Cluster Scheduler lists those for the master task separately. */
    Stream<String> requests(String resource) {
        return rows().flatMap(row -> values("(?:master_)?hard_request", resource, row));
    }

    /** The names of the resources that the job asks to be true. */
    Stream<String> flagsRequested() {
        return rows().flatMap(row -> FLAG.matcher(row).results()).map(found -> found.group(1));
    }

    Stream<String> queueLimits(String resource) {
        return values("resource", resource, xml);
    }

    /** Whether the job has the resource by a request of any scope, or by a consumable's default. */
    boolean claims(String resource) {
        return rows().flatMap(row -> values("(?:\\w+_)?hard_request", resource, row))
                .findAny()
                .isPresent();
    }

    private Stream<String> rows() {
        String marker = "<JB_job_number>" + id.text().replaceFirst("_.*", "") + "</JB_job_number>";
        return Splitter.on("<job_list").splitToStream(xml).filter(row -> row.contains(marker));
    }

    private static Stream<String> values(String element, String resource, String xml) {
        return Pattern.compile("<" + element + " name=\"" + resource + "\"[^>]*>([^<]*)<")
                .matcher(xml)
                .results()
                .map(found -> found.group(1));
    }
}

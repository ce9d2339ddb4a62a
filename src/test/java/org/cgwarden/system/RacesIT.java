package org.cgwarden.system;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.harness.JobReport;
import org.cgwarden.harness.Result;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Requests that meet, and changes that come in a flood. */
@Tag("long")
class RacesIT extends OnFreshNode {
    @BeforeEach
    void startFirstAgent() {
        startAgent("");
    }

    @Test
    void eachAnswerIsTrueWhenResumeRacesWithSuspend() {
        jobs.startSleeper("raced", "");

        Result race = node.sh("""
                for round in {1..100}; do
                  cgwarden suspend --json raced >/run/suspended & first=$!
                  cgwarden resume --json raced >/run/resumed & second=$!
                  wait $first && wait $second || exit
                  grep -q '"suspended": *true' /run/suspended && grep -q '"suspended": *false' /run/resumed || exit
                done
                """);

        assertThat(race.ok().err()).isEmpty();
    }

    @Test
    void aLimitThatIsChangedFromOutsideAThousandTimesGivesOneWarning() {
        jobs.startSleeper("pushed", "--memory 100M");
        String limit = jobs.cgroupFile("pushed", "memory.limit_in_bytes", "memory.max");

        node.sh("for page in {1..1000}; do echo $((50 * 1048576 + page * 4096)) >" + limit
                        + "; cgwarden report --json pushed >/dev/null || exit; done")
                .ok();

        JobReport ended = jobs.end("pushed");
        assertThat(ended.list("warnings")).singleElement().asString().contains("memory limit was changed from outside");
        assertThat(ended.number("limits/memory_bytes")).isEqualTo(50 * JobReport.MIB + 1000 * 4096);
        assertThat(logLines("changed from outside")).hasSizeLessThanOrEqualTo(2);
    }
}

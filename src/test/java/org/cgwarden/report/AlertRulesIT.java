package org.cgwarden.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Skips;
import org.junit.jupiter.api.Test;

/** The shipped alert rules, on made-up series. */
class AlertRulesIT {
    private static final Path CASES = Project.RESOURCES.resolve("prometheus/alerts-test.yml");

    @Test
    void eachAlertFiresWhenItShouldAndOnlyThen() {
        Skips.unless(
                Project.run("sh", "-c", "command -v promtool").status() == 0,
                "the alert rules' test",
                "promtool is not installed");

        assertThat(Project.run("promtool", "test", "rules", CASES.toString()).text())
                .contains("SUCCESS");
    }

    @Test
    void eachAlertHasBothCasesAndIsInTheManual() throws IOException {
        List<String> alerts = Pattern.compile("- alert: (\\w+)")
                .matcher(Files.readString(Project.ROOT.resolve("conf/prometheus/alerts.yml")))
                .results()
                .map(found -> found.group(1))
                .toList();
        String cases = Files.readString(CASES);

        assertThat(alerts)
                .isNotEmpty()
                .allSatisfy(alert -> assertThat(cases)
                        .containsPattern(alert + ", eval_time: \\w+, exp_alerts: \\[]")
                        .containsPattern(alert + "\\s+eval_time: \\w+\\s+exp_alerts:\\s+- exp_labels"));
        assertThat(Files.readString(Project.ROOT.resolve("man/cgwarden-monitoring.7.adoc")))
                .contains(alerts);
    }
}

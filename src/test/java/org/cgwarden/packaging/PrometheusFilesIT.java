package org.cgwarden.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import org.cgwarden.harness.Project;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@link RpmIT} holds the .rpm to the files of the .deb. */
class PrometheusFilesIT {
    @ParameterizedTest
    @CsvSource({".deb, dpkg-deb, --contents", ".tar.gz, tar, -tvf"})
    void thePackageShipsThem(String suffix, String program, String option) {
        assertThat(Project.run(program, option, Packages.built(suffix).toString())
                        .text())
                .contains(
                        "/conf/prometheus/alerts.yml",
                        "/conf/prometheus/dashboard.json",
                        "/conf/prometheus/scrape.yml");
    }
}

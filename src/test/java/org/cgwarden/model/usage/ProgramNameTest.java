package org.cgwarden.model.usage;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProgramNameTest {
    @ParameterizedTest
    @CsvSource({
        "python3, /usr/bin/python3 -u /home/ada/leak.py --token secret, python3 leak.py",
        "leak.py, /usr/bin/python3 ./leak.py secret, python3 leak.py",
        "python3, python3 -W ignore -m train secret, python3 train",
        "python3, python3 -c secret, python3",
        "python3, python3 - secret, python3",
        "bash, -bash -ec secret, bash",
        "bash, bash -s secret, bash",
        "sh, /bin/sh -e job.sh secret, sh job.sh",
        "perl, perl -e secret, perl",
        "java, java -Dpassword=secret -cp secret -jar /opt/gatk.jar secret, java gatk.jar",
        "java, java --add-opens secret Main, java",
        "R, /usr/lib/R/bin/exec/R --no-echo --file=fit.R --args secret, R fit.R",
        "gzip, gzip secret, gzip",
        "a_very_long_pro, /opt/a_very_long_program secret, a_very_long_program",
        "worker, worker:secret, worker"
    })
    void onlyTheProgramAndItsScriptAreNamed(String task, String line, String name) {
        assertThat(ProgramName.of(task, Splitter.on(' ').splitToList(line))).isEqualTo(name);
    }
}

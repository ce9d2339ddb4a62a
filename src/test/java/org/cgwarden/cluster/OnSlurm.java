package org.cgwarden.cluster;

import java.util.stream.Stream;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs all the tests of a class on one release of Slurm, and then on the next. */
@ParameterizedClass(name = "{0}")
@MethodSource("releases")
abstract class OnSlurm extends OnCluster<Slurm> {
    @Parameter
    SlurmRelease release = SlurmRelease.BOOKWORM;

    Stream<SlurmRelease> releases() {
        return SlurmRelease.onHost();
    }

    @Override
    @BeforeParameterizedClassInvocation(injectArguments = false)
    void startCluster() {
        super.startCluster();
        release.expectOn(cluster().node);
    }

    @Override
    @AfterParameterizedClassInvocation(injectArguments = false)
    void stopCluster() {
        super.stopCluster();
    }
}

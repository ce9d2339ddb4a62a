package org.cgwarden.cluster;

import java.util.Objects;
import org.cgwarden.harness.NeedsSandbox;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** One cluster for all the tests of a class. None of them may drain a node or put a queue in error. */
@NeedsSandbox
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class OnCluster<C extends Cluster> {
    private @Nullable C cluster;

    abstract C start();

    /** Runs once the cluster will be closed whatever happens. */
    abstract void prepare();

    public C cluster() {
        return Objects.requireNonNull(cluster);
    }

    @BeforeAll
    void startCluster() {
        cluster = start();
        prepare();
    }

    @AfterEach
    void expectHealthy() {
        cluster().expectHealthy();
    }

    @AfterAll
    void stopCluster() {
        if (cluster != null) {
            cluster.close();
            cluster = null;
        }
    }
}

package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Objects;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Running;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** One node and one agent for all the tests of a class, since an emulated node takes long to start either. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class SharedNode implements OnNode {
    static final String CONFIGURATION = """
            access.trusted = [batch]
            rules = [
              { name = short, match { queue = short }, defaults { memory-per-slot = 350M }, maximum { cpu-time = 20m } }
              { name = small, match { queue = small }, defaults { memory-per-slot = 32M } }
              { name = lenient, match { queue = lenient }, on-oom = process }
            ]
            """;

    private @Nullable Node node;
    private @Nullable Agent agent;

    protected abstract Node startNode();

    @BeforeAll
    protected void startNodeAndAgent() {
        node = startNode();
        node.addUsers("ada", "bob", "batch");
        agent = node.startAgent(CONFIGURATION);
    }

    @AfterEach
    protected void endJobs() {
        Running process = agent().process();
        assertThat(process.isDone())
                .as(() -> "the agent ended with " + process.soFar())
                .isFalse();
        jobs().endAll();
    }

    @AfterAll
    protected void endNode() {
        if (node != null) {
            node.close();
        }
    }

    @Override
    public Node node() {
        return Objects.requireNonNull(node);
    }

    @Override
    public Agent agent() {
        return Objects.requireNonNull(agent);
    }

    @Override
    public Jobs jobs() {
        return new Jobs(node(), agent());
    }

    @Override
    public void withConfiguration(String lines, Runnable test) {
        reload(CONFIGURATION + lines);
        try {
            test.run();
        } finally {
            jobs().endAll();
            reload(CONFIGURATION);
        }
    }

    private void reload(String configuration) {
        agent().configure(configuration);
        agent().sh("cgwarden reload").ok();
    }
}

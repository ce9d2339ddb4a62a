package org.cgwarden.harness;

import com.google.common.base.Suppliers;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Marks a test class that needs root and real cgroups. Without them it is skipped, as {@link Skips} says. */
@Inherited
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(NeedsSandbox.Condition.class)
public @interface NeedsSandbox {
    /** Tries the sandbox once. */
    final class Condition implements ExecutionCondition {
        private static final String PROBE =
                "cd /sys/fs/cgroup; [ -d memory -a -d cpuset ] || grep -qw memory cgroup.subtree_control"
                        + " || { echo the memory or cpuset controller is missing; exit 1; }";
        private static final Supplier<Optional<String>> OBSTACLE = Suppliers.memoize(Condition::obstacle);

        @Override
        public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
            Optional<String> obstacle = OBSTACLE.get();
            obstacle.ifPresent(why -> Skips.announce(context.getDisplayName(), why));
            return obstacle.map(ConditionEvaluationResult::disabled)
                    .orElseGet(() -> ConditionEvaluationResult.enabled("the sandbox works"));
        }

        private static Optional<String> obstacle() {
            if (!Project.run("id", "-u").text().equals("0")) {
                return Optional.of("it makes real cgroups, which needs root");
            }
            Result probe = Project.run(Project.SANDBOX, "sh", "-c", PROBE);
            return probe.status() == 0
                    ? Optional.empty()
                    : Optional.of(
                            "this host's cgroups are not usable: " + probe.out().strip());
        }
    }
}

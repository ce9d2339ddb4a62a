package org.cgwarden.contract;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.cgwarden.harness.Agent;
import org.cgwarden.harness.Jobs;
import org.cgwarden.harness.NeedsSandbox;
import org.cgwarden.harness.Node;
import org.cgwarden.harness.Project;
import org.cgwarden.harness.Result;
import org.cgwarden.harness.Running;
import org.cgwarden.model.Text;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The chapters that exercise the launcher, and answers that no agent would give, under AddressSanitizer. */
@NeedsSandbox
@Tag("long")
class SanitizedLauncherIT extends SharedNode implements Transparency, Signals, Access, BadInput {
    private static final String FINDINGS = Node.SCRATCH + "/sanitizer";
    private static final String FALSE_AGENT = "CGWARDEN_SOCKET=" + Node.SCRATCH + "/";

    @Override
    protected Node startNode() {
        // The launcher is short-lived and frees little, by design.
        String options = "detect_leaks=0:log_path=" + FINDINGS;
        Node node = Node.start(List.of(Project.SANDBOX), Map.of("ASAN_OPTIONS", options, "UBSAN_OPTIONS", options), 1);
        // At a fixed address, since older sanitizers can clash with one that the kernel picks.
        node.sh(
                        "cc -std=c11 -D_GNU_SOURCE -g -no-pie -fsanitize=address,undefined -fno-sanitize-recover=all -o %s/bin/cgwarden %s/*.c"
                                .formatted(
                                        Node.TREE,
                                        Node.quote(Project.ROOT
                                                .resolve("src/main/c")
                                                .toString())))
                .ok();
        assertThat(node.sh("ASAN_OPTIONS=help=1 cgwarden status").err()).contains("AddressSanitizer");
        return node;
    }

    @AfterEach
    void theSanitizersFoundNothing() {
        assertThat(node().sh("cat " + FINDINGS + ".*; rm -f " + FINDINGS + ".*").out())
                .isEmpty();
    }

    @Test
    void startingJavaOrAnAgentIsSound() {
        Agent onDemand = Agent.named(node(), "on-demand");
        onDemand.configure("");

        assertThat(node().sh("cgwarden run --help").text()).contains("--memory");
        assertThat(onDemand.sh("cgwarden run -- echo ran").text()).isEqualTo("ran");
    }

    @Test
    void hugeArgumentsGoToACommandButNotToTheAgent() {
        String huge = "$(printf %0100000d 0)";

        assertThat(node().sh("cgwarden run -- echo %1$s %1$s %1$s $(seq 1000) | wc -w".formatted(huge))
                        .number())
                .isEqualTo(1003);
        assertThat(Jobs.refusal(node().sh("cgwarden start --job %1$s --queue %1$s --user %1$s".formatted(huge))))
                .contains("256 KiB");
        assertThat(Jobs.refusal(node().sh("CGWARDEN_SOCKET=/" + huge + " cgwarden status")))
                .contains("too long");
    }

    @Test
    void anAgentThatIsNotRootIsNotTrusted() {
        node().write("/run/answer", "X\0\0\0\u00020\0");
        Running impostor = node().background(Node.asUser("bob", FALSE_AGENT + "bobs exec speak answer"))
                .awaitOutput("ready");

        assertThat(Jobs.refusal(node().sh(FALSE_AGENT + "bobs cgwarden run -- echo ran")))
                .contains("not trusted");
        impostor.signal("KILL");
    }

    @Test
    void noAnswerCrashesTheLauncherOrMakesItRunAnything() {
        Running impostor =
                node().background(FALSE_AGENT + "roots exec speak answer").awaitOutput("ready");
        Random random = new Random(1);

        for (int round = 0; round < 150; round++) {
            String answer = randomAnswer(random);
            node().write("/run/answer", answer);
            Result result = node().sh(FALSE_AGENT + "roots cgwarden kill 1");
            assertThat(result.status())
                    .as("%s after %s", result, Text.printable(answer))
                    .isIn(0, 7, 125);
        }
        impostor.signal("KILL");
    }

    /** Whole frames of any type, whose fields may be missing, empty or unfinished. */
    private static String randomAnswer(Random random) {
        List<String> pieces = List.of("\0", "\0", "0", "7\0", "-1", "PATH", "=", "%n", "99999999999");
        StringBuilder answer = new StringBuilder();
        for (int frames = random.nextInt(6); frames > 0; frames--) {
            String payload = random.ints(random.nextInt(9), 0, pieces.size())
                    .mapToObj(pieces::get)
                    .collect(Collectors.joining());
            answer.append(frame("OEGVDUW?".charAt(random.nextInt(8)), payload));
        }
        return answer
                + frame(
                        "XXSP".charAt(random.nextInt(4)),
                        List.of("", "7", "7\0", "true\0").get(random.nextInt(4)));
    }

    private static String frame(char type, String payload) {
        return type + "\0\0\0" + (char) payload.length() + payload;
    }
}

package org.cgwarden.record;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.cgwarden.report.SampleJob.job;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.cgwarden.model.JobRecord;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Size;
import org.cgwarden.record.history.History;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NodeJoinerTest {
    @Test
    void keepsTheNewestWithinItsCapacity() {
        NodeJoiner joiner = new NodeJoiner(() -> {});
        for (int number = NodeJoiner.CAPACITY + 9; number >= 0; number--) {
            SampleJob job = job("" + number).startedLater(number);
            joiner.add(job.record(), () -> Optional.of(job.record()));
        }
        List<Integer> ids = new ArrayList<>();
        joiner.forEachJob(
                nodes -> ids.add(Integer.valueOf(nodes.get(0).facts().id().text())));
        assertThat(joiner.overflowed()).isTrue();
        assertThat(ids).hasSize(NodeJoiner.CAPACITY).startsWith(10).isSorted();
    }

    @Test
    void ownersTakeTurnsAtLongListsAndRootDoesNotWait(@TempDir Path state) {
        History history = new History(state, Size.mebibytes(1));
        try (Records first = new Records(List.of(), history, null, null, SampleJob.ALICE);
                Records third = new Records(List.of(), history, null, null, SampleJob.BOB);
                Records root = new Records(List.of(), history, null, null, null)) {
            fill(first);
            try (Records second = new Records(List.of(), history, null, null, SampleJob.ALICE)) {
                fill(second);
                assertThatThrownBy(() -> fill(third))
                        .isInstanceOf(Refusal.class)
                        .hasMessageContaining("busy");
                assertThat(fill(root).isEmpty()).isFalse();
            }
            assertThat(fill(third).isEmpty()).isFalse();
        }
    }

    private static NodeJoiner fill(Records records) {
        NodeJoiner joiner = records.joiner();
        JobRecord record = job("1").record();
        IntStream.range(0, 2001).forEach(number -> joiner.add(record, Optional::empty));
        return joiner;
    }
}

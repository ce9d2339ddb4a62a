package org.cgwarden.record;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.cgwarden.report.SampleJob.job;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.cgwarden.model.Refusal;
import org.cgwarden.report.SampleJob;
import org.junit.jupiter.api.Test;

class NodeJoinerTest {
    @Test
    void keepsTheNewestWithinItsCapacity() {
        try (Query query = new Query(null)) {
            NodeJoiner joiner = new NodeJoiner(query);
            for (int number = NodeJoiner.CAPACITY + 9; number >= 0; number--) {
                SampleJob job = job("" + number).startedLater(number);
                joiner.add(StoredRecord.of(job.record(), () -> Optional.of(job.record()), 0));
            }
            List<Integer> ids = new ArrayList<>();

            joiner.forEachJob((job, asOf) ->
                    ids.add(Integer.valueOf(job.record().facts().id().text())));

            assertThat(joiner.overflowed()).isTrue();
            assertThat(ids).hasSize(NodeJoiner.CAPACITY).startsWith(10).isSorted();
        }
    }

    @Test
    void ownersTakeTurnsAtLongListsAndLeaveRoomForRootAndForShortOnes() {
        try (Query first = new Query(SampleJob.ALICE);
                Query third = new Query(SampleJob.BOB)) {
            fill(first, NodeJoiner.CAPACITY);
            try (Query second = new Query(SampleJob.ALICE);
                    Query root = new Query(null)) {
                fill(second, NodeJoiner.CAPACITY);
                assertThatThrownBy(() -> fill(third, NodeJoiner.CAPACITY))
                        .isInstanceOf(Refusal.class)
                        .hasMessageContaining("busy");
                fill(root, NodeJoiner.CAPACITY);
                fill(third, 2000);
            }
            fill(third, NodeJoiner.CAPACITY - 2000);
        }
    }

    @Test
    void aJobWhoseRecordsWouldFillTheHeapIsRefused() {
        try (Query query = new Query(SampleJob.ALICE)) {
            NodeJoiner joiner = new NodeJoiner(query);
            String text = "w".repeat(50_000);
            for (int node = 0; node < 1000; node++) {
                joiner.add(StoredRecord.held(job("1").on("n" + node).record().withMessage(text)));
            }

            assertThatThrownBy(() -> joiner.forEachJob((job, asOf) -> {})).hasMessageContaining("more than 32 MiB");
        }
    }

    private static void fill(Query query, int records) {
        NodeJoiner joiner = new NodeJoiner(query);
        StoredRecord record = StoredRecord.held(job("1").record());
        IntStream.range(0, records).forEach(number -> joiner.add(record));
    }
}

package org.cgwarden.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.cgwarden.model.Span;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AgendaTest {
    private static final Span NOW = Span.seconds(100);

    private final List<Task> begun = new ArrayList<>();

    private static Span after(long millis) {
        return NOW.plus(Span.millis(millis));
    }

    private Agenda running(Task task) {
        return Agenda.NONE.want(task, NOW, NOW).beginDue(NOW, begun::add);
    }

    @Test
    void aTaskThatIsPutOffBeginsAtItsTimeOrWhenHurried() {
        Agenda agenda = Agenda.NONE.want(Task.EMPTY, NOW, after(10));

        assertThat(agenda.beginDue(after(9), begun::add).wakeAt()).isEqualTo(after(10));
        assertThat(begun).isEmpty();
        agenda.hurry(Task.EMPTY, after(1)).hurry(Task.FREEZE, after(1)).beginDue(after(1), begun::add);
        assertThat(begun).containsExactly(Task.EMPTY);
    }

    @Test
    void aTaskThatIsWantedWhileItRunsIsBegunOnceMoreUnlessItIsDropped() {
        Agenda wanted = running(Task.SAVE).want(Task.SAVE, after(1), after(1)).beginDue(after(1), begun::add);
        assertThat(begun).hasSize(1);

        assertThat(wanted.done(Task.SAVE, after(2)).since(Task.SAVE)).isEqualTo(after(2));
        assertThat(wanted.drop(Task.SAVE).has(Task.SAVE)).isTrue();
        assertThat(wanted.drop(Task.SAVE).done(Task.SAVE, after(2)).has(Task.SAVE))
                .isFalse();
        assertThat(running(Task.SAVE)
                        .hurry(Task.SAVE, after(1))
                        .done(Task.SAVE, after(2))
                        .has(Task.SAVE))
                .isFalse();
        assertThat(Agenda.NONE.want(Task.SAVE, NOW, NOW).drop(Task.SAVE).has(Task.SAVE))
                .isFalse();
    }

    @Test
    void aTaskThatOutlastsItsPatienceIsLateAndHasNotFailed() {
        Agenda agenda = running(Task.SAVE);
        assertThat(agenda.wakeAt()).isEqualTo(after(1000));
        assertThat(agenda.aged(after(999)).awaits(Task.SAVE)).isTrue();

        Agenda late = agenda.aged(after(1000));

        assertThat(List.of(late.awaits(Task.SAVE), late.isTroubled(Task.SAVE), late.hasFailed(Task.SAVE)))
                .containsExactly(false, true, false);
        assertThat(late.wakeAt()).isEqualTo(Span.UNLIMITED);
    }

    @ParameterizedTest
    @CsvSource({"0, 1", "800, 101", "600000, 2000"})
    void theLongerATaskHasFailedTheLaterItIsTriedAgainHoweverOftenItIsWanted(long failingFor, long pause) {
        Agenda failed = running(Task.SAVE).failed(Task.SAVE, after(failingFor));

        assertThat(failed.hasFailed(Task.SAVE)).isTrue();
        assertThat(failed.want(Task.SAVE, after(failingFor), after(failingFor)).wakeAt())
                .isEqualTo(after(failingFor + pause));
    }
}

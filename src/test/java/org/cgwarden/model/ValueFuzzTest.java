package org.cgwarden.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import org.cgwarden.model.job.JobId;

class ValueFuzzTest {
    private static final List<Function<String, Object>> PARSERS =
            List.of(Size::parse, Span::parse, Count::parse, CpuSet::parse, JobId::parse);

    @Provide
    Arbitrary<String> nearMisses() {
        Arbitrary<String> scraps = Arbitraries.of(
                "0",
                "1",
                "59",
                "999999999",
                "99999999999999999999",
                ".",
                ":",
                "-",
                ",",
                " ",
                "[",
                "]",
                "_",
                "/",
                "m",
                "G",
                "P",
                "ib",
                "w",
                "s",
                "unlimited",
                "\n",
                "\u0663");
        return Arbitraries.oneOf(
                scraps.list().ofMaxSize(7).map(parts -> String.join("", parts)),
                Arbitraries.strings().ofMaxLength(200));
    }

    @Property(seed = "1", tries = 3000)
    void anyTextIsAValueOrOneShortLineOfRefusal(@ForAll("nearMisses") String text) {
        for (Function<String, Object> parser : PARSERS) {
            try {
                assertThat(parser.apply(text).toString()).matches("[ -~&&[^/]]*");
            } catch (Refusal e) {
                assertThat(e.getMessage()).matches("\\P{Cc}{20,700}");
            }
        }
    }

    @Property(seed = "2")
    void aShownSizeCanBeTypedBack(@ForAll @LongRange(min = 1, max = 1L << 60) long bytes) {
        assertThat(Size.parse(new Size(bytes).toString()).bytes()).isCloseTo(bytes, withinPercentage(5));
    }

    @Property(seed = "3")
    void aShownTimeCanBeTypedBack(@ForAll @LongRange(min = 1, max = 1L << 40) long millis) {
        Span span = Span.millis(millis);

        // Seconds are shown to a tenth, and longer times to two units.
        long rounding = Math.max(Span.millis(50).nanos(), span.nanos() / 40);

        assertThat(Span.parse(span.toString()).nanos()).isCloseTo(span.nanos(), within(rounding));
    }

    @Property(seed = "4", tries = 300)
    void aCpuListReadsBackAsItsMembers(@ForAll Set<@IntRange(max = 600) Integer> members) {
        CpuSet cpus = CpuSet.of(members.stream().mapToInt(Integer::intValue));

        assertThat(CpuSet.parse(cpus.toString()).stream().boxed().collect(Collectors.toSet()))
                .isEqualTo(members);
    }

    @Property(seed = "5")
    void printableTextHoldsNoControlAndIsStable(@ForAll String text) {
        String printable = Text.printable(text);

        assertThat(printable)
                .doesNotContainPattern("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]")
                .isEqualTo(Text.printable(printable));
    }
}

package org.cgwarden.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.cgwarden.model.Refusal;
import org.cgwarden.model.Span;
import org.cgwarden.model.job.RequestId;

/** Any local user can send the decoder any bytes, in any pieces. */
class RequestFuzzTest {
    @Property(seed = "1", tries = 300)
    void aRequestSurvivesBeingCutAnywhere(
            @ForAll("requests") Request request, @ForAll @IntRange(min = 1, max = 40) int piece) {
        assertThat(decode(request.encode().encoded(), piece)).contains(request);
    }

    @Property(seed = "2", tries = 300)
    void anUnfinishedRequestIsNeverActedOn(@ForAll("requests") Request request, @ForAll int cut) {
        byte[] bytes = request.encode().encoded();

        assertThat(decode(Arrays.copyOf(bytes, Math.floorMod(cut, bytes.length)), 7))
                .isEmpty();
    }

    @Property(seed = "3", tries = 3000)
    void aDamagedRequestIsReadOrRefusedInOnePrintableLine(
            @ForAll("requests") Request request, @ForAll("damage") Map<Integer, Byte> damage) {
        byte[] bytes = request.encode().encoded();
        damage.forEach((at, value) -> bytes[at % bytes.length] = value);

        try {
            decode(bytes, 16)
                    .ifPresent(read ->
                            assertThat(decode(read.encode().encoded(), 16)).contains(read));
        } catch (Refusal refusal) {
            assertThat(refusal.getMessage()).hasSizeLessThan(600).doesNotContainPattern("\\p{Cntrl}");
        }
    }

    @Provide
    Arbitrary<Request> requests() {
        Arbitrary<List<String>> words = Arbitraries.strings()
                .withCharRange('\u0001', '\u07ff')
                .ofMaxLength(12)
                .list()
                .ofMaxSize(6);
        return Arbitraries.of(Request.Kind.class)
                .flatMap(kind -> words.map(
                        some -> new Request(kind, new RequestId("0123456789abcdef"), new Span(5), "c", some)));
    }

    @Provide
    Arbitrary<Map<Integer, Byte>> damage() {
        return Arbitraries.maps(Arbitraries.integers().between(0, 80), Arbitraries.bytes())
                .ofMinSize(1)
                .ofMaxSize(3);
    }

    private static Optional<Request> decode(byte[] bytes, int piece) {
        FrameReader reader = new FrameReader(Frame.REQUEST);
        for (int at = 0; at < bytes.length; at += piece) {
            byte[] part = Arrays.copyOfRange(bytes, at, Math.min(bytes.length, at + piece));
            Optional<Frame> frame = reader.add(part, part.length);
            if (frame.isPresent()) {
                return frame.map(Request::decode);
            }
        }
        return Optional.empty();
    }
}

package io.nodeplane.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.downward.Expansion;
import io.nodeplane.agent.host.MountProperties;
import io.nodeplane.agent.spec.ImageName;
import io.nodeplane.core.cluster.Weight;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.document.GoDuration;
import java.net.InetAddress;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The parsers of single values. What one accepts must print as text that leads back to the same value. */
public final class WordsTarget {
    private WordsTarget() {}

    public static void fuzzerTestOneInput(byte[] input) {
        String text = new String(input, UTF_8);
        roundTrip(text, IpAddress::parse, "is not an IP address").ifPresent(address -> {
            assertThat(IpAddress.of(address.bytes())).isEqualTo(address);
            assertThat(IpAddress.of(InetAddress.ofLiteral(address.toString()))).isEqualTo(address);
        });
        roundTrip(text, Cidr::parse, "is not a CIDR range")
                .ifPresent(range -> assertThat(range.contains(IpAddress.parse(
                                text.substring(0, text.indexOf('/')).strip())))
                        .isTrue());
        var _ = roundTrip(text, GoDuration::parse, "is not a duration");
        ImageName.parse(text)
                .ifPresent(name -> assertThat(ImageName.parse(name.toString())).contains(name));
        assertThat(Weight.parse(text).value()).isBetween(1, Weight.LARGEST);
        assertThat(Expansion.expand(text.replace("$", "$$"), Map.of("A", "a"))).isEqualTo(text);
        assertThat(Expansion.expand("$(A)", Map.of("A", text))).isEqualTo(text);
        assertThat(Expansion.expand(text, Map.of())).hasSizeLessThanOrEqualTo(text.length());
        MountProperties.aMountPointComesBack(text);
    }

    private static <T> Optional<T> roundTrip(String text, Function<String, T> parser, String refusal) {
        T value;
        try {
            value = parser.apply(text);
        } catch (IllegalArgumentException e) {
            assertThat(e.getMessage()).contains(refusal);
            return Optional.empty();
        }
        assertThat(parser.apply(value.toString())).isEqualTo(value);
        return Optional.of(value);
    }
}

package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.Protocol;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntBinaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the fields of an API object. A value that makes no sense is reported and left out, so that it affects as
 * little as possible.
 *
 * @param problems receives the field's path and what is wrong with it
 */
record FieldReader(BiConsumer<String, String> problems) {
    private static final Pattern WHOLE_SECONDS = Pattern.compile("\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\dZ");

    static <T> List<T> list(@Nullable List<T> values) {
        return values == null ? List.of() : values;
    }

    /** The same as {@code stream().map()}, whose overhead would be much of the cost of decoding a list. */
    static <S, T> List<T> map(List<S> values, Function<S, T> convert) {
        List<T> converted = new ArrayList<>(values.size());
        for (S value : values) {
            converted.add(convert.apply(value));
        }
        return converted;
    }

    /** Converts each element, given its path. */
    static <S, T> List<T> each(String path, @Nullable List<S> values, BiFunction<String, S, Optional<T>> convert) {
        List<S> present = list(values);
        List<T> converted = new ArrayList<>(present.size());
        for (int i = 0; i < present.size(); i++) {
            convert.apply(path + "." + i, present.get(i)).ifPresent(converted::add);
        }
        return List.copyOf(converted);
    }

    /** Parses an RFC 3339 time. The times that we read are all advisory, so a bad one counts as absent. */
    static Optional<Instant> time(@Nullable String text) {
        try {
            return Optional.ofNullable(text).map(FieldReader::parseTime);
        } catch (DateTimeException e) {
            return Optional.empty();
        }
    }

    /**
     * {@link Instant#parse} would take a tenth of a list's decoding time, so the API server's format has a fast path.
     */
    private static Instant parseTime(String text) {
        if (!WHOLE_SECONDS.matcher(text).matches()) {
            return Instant.parse(text);
        }
        IntBinaryOperator number = (from, to) -> Integer.parseInt(text, from, to, 10);
        return LocalDateTime.of(
                        number.applyAsInt(0, 4),
                        number.applyAsInt(5, 7),
                        number.applyAsInt(8, 10),
                        number.applyAsInt(11, 13),
                        number.applyAsInt(14, 16),
                        number.applyAsInt(17, 19))
                .toInstant(ZoneOffset.UTC);
    }

    <T> Optional<T> problem(String path, String problem) {
        problems.accept(path, problem);
        return Optional.empty();
    }

    /** An address that packets can be sent to. */
    Optional<IpAddress> address(String path, @Nullable String text) {
        return parsed(path, or(text, ""), IpAddress::parse)
                .flatMap(address -> address.isWildcard()
                        ? problem(path, address + " is not a host's address")
                        : Optional.of(address));
    }

    Optional<Cidr> range(String path, String text) {
        return parsed(path, text, Cidr::parse);
    }

    Optional<Integer> port(String path, @Nullable Integer number) {
        return number != null && number >= 1 && number <= 65535
                ? Optional.of(number)
                : problem(path, "expected a port from 1 to 65535");
    }

    /** Reads a port that may be absent, in which case it returns 0. */
    int optionalPort(String path, @Nullable Integer number) {
        return number == null || number == 0 ? 0 : port(path, number).orElse(0);
    }

    Optional<Protocol> protocol(String path, @Nullable String text) {
        return oneOf(path, text, "TCP", "UDP", "SCTP").map(Protocol::valueOf);
    }

    /** Reads one of the allowed words. The first is the API's default. */
    Optional<String> oneOf(String path, @Nullable String text, String... allowed) {
        String word = or(text, allowed[0]);
        return List.of(allowed).contains(word)
                ? Optional.of(word)
                : problem(path, "expected one of " + String.join(", ", allowed) + ", not \"" + word + '"');
    }

    private <T> Optional<T> parsed(String path, String text, Function<String, T> parser) {
        try {
            return Optional.of(parser.apply(text));
        } catch (IllegalArgumentException e) {
            return problem(path, String.valueOf(e.getMessage()));
        }
    }
}

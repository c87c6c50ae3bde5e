package io.nodeplane.document;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A duration in Go's notation, such as {@code 1m30s}. */
public record GoDuration(Duration value) {
    public static final GoDuration ZERO = new GoDuration(Duration.ZERO);

    private static final Pattern TERM = Pattern.compile("\\G(\\d+\\.?\\d*|\\.\\d+)(ns|us|µs|μs|ms|s|m|h)");
    private static final int LONGEST_TEXT = 100;

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static GoDuration parse(String text) {
        String unsigned = text.replaceFirst("^[+-]", "");
        if (unsigned.equals("0")) {
            return ZERO;
        }
        BigDecimal nanos = BigDecimal.ZERO;
        int end = 0;
        Matcher term = TERM.matcher(text.length() > LONGEST_TEXT ? "" : unsigned);
        while (term.find()) {
            nanos = nanos.add(new BigDecimal(term.group(1)).multiply(BigDecimal.valueOf(nanosIn(term.group(2)))));
            end = term.end();
        }
        if (end == 0 || end != unsigned.length() || nanos.toBigInteger().bitLength() > 63) {
            throw new IllegalArgumentException(
                    '"' + text + "\" is not a duration; write it with units, such as 30s or 1m30s");
        }
        return new GoDuration(Duration.ofNanos(text.startsWith("-") ? -nanos.longValue() : nanos.longValue()));
    }

    public GoDuration orIfZero(GoDuration fallback) {
        return value.isZero() ? fallback : this;
    }

    @JsonValue
    @Override
    public String toString() {
        if (value.isNegative()) {
            return "-" + new GoDuration(value.negated());
        }
        long nanos = value.toNanos();
        if (nanos == 0 || nanos >= 1_000_000_000) {
            String hours = value.toHours() > 0 ? value.toHours() + "h" : "";
            String minutes = value.toMinutes() > 0 ? value.toMinutesPart() + "m" : "";
            return hours + minutes + decimal(nanos % 60_000_000_000L, 9) + "s";
        }
        if (nanos >= 1_000_000) {
            return decimal(nanos, 6) + "ms";
        }
        return nanos >= 1000 ? decimal(nanos, 3) + "µs" : nanos + "ns";
    }

    private static String decimal(long unscaled, int scale) {
        return BigDecimal.valueOf(unscaled, scale).stripTrailingZeros().toPlainString();
    }

    private static long nanosIn(String unit) {
        return switch (unit) {
            case "h" -> 3_600_000_000_000L;
            case "m" -> 60_000_000_000L;
            case "s" -> 1_000_000_000L;
            case "ms" -> 1_000_000L;
            case "ns" -> 1L;
            default -> 1_000L;
        };
    }
}

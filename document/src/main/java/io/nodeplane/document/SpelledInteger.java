package io.nodeplane.document;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.node.LongNode;

/** A whole number in one of YAML 1.1's other spellings, such as {@code 0440}. A text field gets it as it was written. */
final class SpelledInteger extends LongNode {
    private static final Pattern SPELLING =
            Pattern.compile("([+-]?)(?:0[xX](\\p{XDigit}+)|0[oO]?([0-7]+)|0[bB]([01]+)|(\\d+))");
    private static final int[] RADIX_OF_GROUP = {0, 0, 16, 8, 2, 10};
    private static final int LONGEST = 100;

    final String spelling;

    private SpelledInteger(long value, String spelling) {
        super(value);
        this.spelling = spelling;
    }

    /** A field that takes either a port number or a port name calls this. */
    @Override
    public JsonParser.NumberType numberType() {
        return canConvertToInt() ? JsonParser.NumberType.INT : JsonParser.NumberType.LONG;
    }

    @Override
    public Number numberValue() {
        return canConvertToInt() ? (Number) intValue() : (Number) longValue();
    }

    /** Empty for any other text, and for a plain decimal number, which every field can read by itself. */
    static Optional<SpelledInteger> of(String text) {
        if (!mayBeOne(text)) {
            return Optional.empty();
        }
        Matcher number = SPELLING.matcher(text.replace("_", ""));
        if (!number.matches()) {
            return Optional.empty();
        }
        int group = 2;
        while (number.group(group) == null) {
            group++;
        }
        try {
            long value = Long.parseLong(number.group(1) + number.group(group), RADIX_OF_GROUP[group]);
            return Optional.of(new SpelledInteger(value, text));
        } catch (NumberFormatException _) {
            return Optional.empty();
        }
    }

    /** A cheap first check, as every value of a file passes through here. */
    private static boolean mayBeOne(String text) {
        int first = text.startsWith("-") || text.startsWith("+") ? 1 : 0;
        return text.length() > first + 1
                && text.length() <= LONGEST
                && (text.charAt(first) == '0' || (Character.isDigit(text.charAt(first)) && text.contains("_")));
    }
}

package io.nodeplane.agent.downward;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Replaces {@code $(NAME)}. An unknown name stays as written, {@code $$} gives {@code $}, and a value is not read again. */
public final class Expansion {
    private static final Pattern REFERENCE = Pattern.compile("\\$\\$|\\$\\(([^)]*)\\)");

    private Expansion() {}

    public static String expand(String text, Map<String, String> variables) {
        return REFERENCE
                .matcher(text)
                .replaceAll(found -> Matcher.quoteReplacement(
                        found.group(1) == null ? "$" : variables.getOrDefault(found.group(1), found.group())));
    }

    public static List<String> expand(List<String> words, Map<String, String> variables) {
        return words.stream().map(word -> expand(word, variables)).toList();
    }

    public static Stream<String> namesIn(String text) {
        return REFERENCE.matcher(text).results().map(found -> found.group(1)).filter(Objects::nonNull);
    }
}

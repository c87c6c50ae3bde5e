package io.nodeplane.iptables.rule;

import java.util.List;
import java.util.regex.Pattern;

/**
 * A rule without its chain.
 *
 * @param text as {@code iptables-save} prints it; outside the parser, build it with {@link #of}
 */
public record Rule(String text) {
    private static final Pattern COMMENT = Pattern.compile("-m comment --comment (\"(?:[^\"\\\\]|\\\\.)*+\"|\\S+) ?");

    public static Rule of(Target target, Match... matches) {
        return of(target, List.of(matches));
    }

    public static Rule of(Target target, List<Match> matches) {
        StringBuilder text = new StringBuilder(160);
        for (Match.Place place : Match.Place.values()) {
            for (Match match : matches) {
                if (match.place == place && !match.text.isEmpty()) {
                    text.append(match.text).append(' ');
                }
            }
        }
        return new Rule(text.append("-j ").append(target.text).toString());
    }

    public boolean has(Match match) {
        return (" " + withoutComments().text).contains(" " + match.text + " ");
    }

    public Rule withoutComments() {
        return new Rule(COMMENT.matcher(text).replaceAll(""));
    }

    /** The same conditions with another target. Only for a rule that {@link #of} built. */
    public Rule leadingTo(Target other) {
        return new Rule(text.substring(0, (" " + text).lastIndexOf(" -j ")) + "-j " + other.text);
    }

    /** The chain or built-in target that the rule leads to, or empty if it has none. */
    public String target() {
        String padded = " " + text + " ";
        int flag = Math.max(padded.lastIndexOf(" -j "), padded.lastIndexOf(" -g "));
        int end = padded.indexOf(' ', flag + 4);
        return flag < 0 || end < 0 ? "" : padded.substring(flag + 4, end);
    }
}

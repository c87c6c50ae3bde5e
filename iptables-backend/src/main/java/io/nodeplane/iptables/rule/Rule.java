package io.nodeplane.iptables.rule;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A rule without its chain.
 *
 * @param text as {@code iptables-save} prints it; outside the parser, build it with {@link #of}
 */
public record Rule(String text) {
    private static final Pattern COMMENT = Pattern.compile("-m comment --comment (\"(?:[^\"\\\\]|\\\\.)*+\"|\\S+) ?");

    private static final String UNDECODED = "<undecoded ";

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

    /**
     * A rule that is known only by its comment and its target, either of which may be empty.
     *
     * @param undecoded all else that it holds, in any form that tells it from other rules. If there is nothing else
     *     and it has a target, the result is an ordinary rule.
     */
    public static Rule outline(byte[] undecoded, String comment, String target) {
        return new Rule(Stream.of(
                        undecoded.length == 0 && !target.isEmpty()
                                ? ""
                                : "%s%08x>".formatted(UNDECODED, Arrays.hashCode(undecoded)),
                        comment.isEmpty() ? "" : Match.comment(comment).text,
                        target.isEmpty() ? "" : "-j " + target)
                .filter(part -> !part.isEmpty())
                .collect(joining(" ")));
    }

    /** The tools cannot write an outline. */
    public boolean isOutline() {
        return text.startsWith(UNDECODED);
    }

    /** Whether this rule equals {@code exact}, or is its outline. */
    public boolean standsFor(Rule exact) {
        if (!isOutline()) {
            return equals(exact);
        }
        boolean holdsMore = !exact.withoutComments().text.equals("-j " + exact.target());
        return holdsMore && comment().equals(exact.comment()) && target().equals(exact.target());
    }

    private String comment() {
        Matcher comment = COMMENT.matcher(text);
        return comment.find() ? comment.group(1) : "";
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

package io.nodeplane.iptables.rule;

import static java.util.stream.Collectors.joining;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.Protocol;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One condition of a rule. */
public final class Match {
    /** The order in which {@code iptables-save} prints conditions. Extensions keep the order they were given in. */
    enum Place {
        SOURCE,
        DESTINATION,
        INTERFACE,
        PROTOCOL,
        EXTENSION
    }

    private static final int LONGEST_COMMENT = 255;
    private static final Pattern UNSAFE_IN_COMMENT = Pattern.compile("[^\\w ./:,+-]");
    private static final Pattern PRINTED_BARE = Pattern.compile("[\\w-]+");
    private static final Pattern NAME = Pattern.compile("[\\w.:@][\\w.:@-]*\\+?");

    final Place place;

    /** Empty for a condition that always holds, which the tools leave out. */
    final String text;

    private Match(Place place, String text) {
        this.place = place;
        this.text = text;
    }

    public static Match source(Cidr range) {
        return new Match(Place.SOURCE, range.isEverything() ? "" : "-s " + range);
    }

    /** The range must not be everything: no packet could match, and the tools refuse such a rule. */
    public static Match notSource(Cidr range) {
        return new Match(Place.SOURCE, "! -s " + range);
    }

    public static Match destination(Cidr range) {
        return new Match(Place.DESTINATION, range.isEverything() ? "" : "-d " + range);
    }

    public static Match notDestination(Cidr range) {
        return new Match(Place.DESTINATION, "! -d " + range);
    }

    /** The mask must have a gap, or the tools would print it as a prefix length. */
    public static Match destinationBits(IpAddress bits, IpAddress mask) {
        return new Match(Place.DESTINATION, "-d " + bits + "/" + mask);
    }

    public static Match inInterface(String name, boolean isPrefix, boolean negated) {
        return new Match(Place.INTERFACE, (negated ? "! -i " : "-i ") + checked(isPrefix ? name + "+" : name));
    }

    public static Match protocol(Protocol protocol) {
        return new Match(Place.PROTOCOL, "-p " + protocol.lowerCase());
    }

    /** Needs {@link #protocol} in the same rule. */
    public static Match port(Protocol protocol, int port) {
        return extension(protocol.lowerCase() + " --dport " + port);
    }

    public static Match ports(Protocol protocol, int first, int last) {
        return extension(protocol.lowerCase() + " --dport " + first + ":" + last);
    }

    /** Any text is safe here: each character that could end the comment or the line is replaced. */
    public static Match comment(String text) {
        String safe = UNSAFE_IN_COMMENT.matcher(text).replaceAll("_");
        safe = safe.substring(0, Math.min(safe.length(), LONGEST_COMMENT));
        return extension("comment --comment " + (PRINTED_BARE.matcher(safe).matches() ? safe : '"' + safe + '"'));
    }

    public static Match localSource() {
        return extension("addrtype --src-type LOCAL");
    }

    public static Match notLocalSource() {
        return extension("addrtype ! --src-type LOCAL");
    }

    /** Which parts of a packet are looked up in an IP set. */
    public enum SetKey {
        SOURCE_ADDRESS("src"),
        /** For a set of addresses or one of ports. */
        DESTINATION_ONE("dst"),
        /** Address and port. */
        DESTINATION("dst,dst"),
        /** The destination's address and port, then the source's address. */
        DESTINATION_AND_SOURCE("dst,dst,src");

        private final String text;

        SetKey(String text) {
            this.text = text;
        }
    }

    public static Match inSet(String set, SetKey key) {
        return extension("set --match-set " + checked(set) + " " + key.text);
    }

    public static Match notInSet(String set, SetKey key) {
        return extension("set ! --match-set " + checked(set) + " " + key.text);
    }

    public static Match localDestination() {
        return extension("addrtype --dst-type LOCAL");
    }

    public static Match notLocalDestination() {
        return extension("addrtype ! --dst-type LOCAL");
    }

    /** The states of a connection, declared in the order in which the tools print them. */
    public enum State {
        INVALID,
        NEW,
        RELATED,
        ESTABLISHED,
        DNAT
    }

    public static Match state(State... states) {
        return extension("conntrack --ctstate " + list(states));
    }

    public static Match notState(State... states) {
        return extension("conntrack ! --ctstate " + list(states));
    }

    public static Match marked(int mark) {
        return extension("mark --mark 0x%x/0x%x".formatted(mark, mark));
    }

    public static Match notMarked(int mark) {
        return extension("mark ! --mark 0x%x/0x%x".formatted(mark, mark));
    }

    /**
     * Holds for {@code part} out of every {@code whole} packets, at random. {@code part} must be less than
     * {@code whole}.
     */
    public static Match chance(long part, long whole) {
        // The kernel keeps round(p * 2^31), and the tools print that fraction with eleven decimals, ties to even.
        long kept = Math.clamp(Math.round((double) part / whole * 0x1p31), 1, (1L << 31) - 1);
        long scaled = kept * 48_828_125; // kept * 10^11 / 2^31 = kept * 5^11 / 2^20
        long decimals = (scaled + (1 << 19) - 1 + ((scaled >> 20) & 1)) >> 20;
        return extension("statistic --mode random --probability 0."
                + Long.toString(100_000_000_000L + decimals).substring(1));
    }

    /** Holds if the source was put on the list within the last {@code seconds}. */
    public static Match recentlySeen(String list, int seconds, IpFamily family) {
        return recent("--rcheck --seconds " + seconds + " --reap", list, family);
    }

    /** Always holds, and puts the source on the list. */
    public static Match remember(String list, IpFamily family) {
        return recent("--set", list, family);
    }

    /** Always holds, and counts the packet in an nfacct counter, which must exist. */
    public static Match count(String counter) {
        return extension("nfacct --nfacct-name  " + checked(counter));
    }

    /** Whether the text can stand in a rule as the name of an interface. */
    public static boolean isName(String text) {
        return NAME.matcher(text).matches();
    }

    private static Match recent(String action, String list, IpFamily family) {
        String mask = family == IpFamily.IPV4 ? "255.255.255.255" : "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff";
        return extension("recent " + action + " --name " + checked(list) + " --mask " + mask + " --rsource");
    }

    private static Match extension(String text) {
        return new Match(Place.EXTENSION, "-m " + text);
    }

    private static String list(State... states) {
        return Stream.of(states).sorted().map(State::name).collect(joining(","));
    }

    private static String checked(String name) {
        if (!isName(name)) {
            throw new IllegalArgumentException('"' + name + "\" cannot be a name in an iptables rule");
        }
        return name;
    }
}

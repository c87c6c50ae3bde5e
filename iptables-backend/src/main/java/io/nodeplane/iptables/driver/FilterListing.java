package io.nodeplane.iptables.driver;

import static java.util.Objects.requireNonNull;

import io.nodeplane.core.firewall.FilterRule;
import io.nodeplane.core.firewall.FilterTable;
import io.nodeplane.core.firewall.Packet;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Rule;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Reads the filter table as {@code iptables -S} prints it, to find other programs' rules that drop a Service's packets. */
public final class FilterListing {
    /** The matches whose options are all read below. Any other may or may not apply. */
    private static final Set<String> KNOWN_MATCHES =
            Set.of("tcp", "udp", "sctp", "multiport", "conntrack", "state", "mark");

    private FilterListing() {}

    /** Empty if those tools are not installed, or cannot print the table. */
    public static Optional<FilterTable> read(IpFamily family, Flavor flavor) throws IOException {
        String program = Iptables.programFor(family) + "-" + flavor;
        Optional<Command> command = Command.find(program);
        // The legacy tools would create the table.
        if (command.isEmpty()
                || (flavor == Flavor.LEGACY && !LegacyTables.namesOf(family).contains("filter"))) {
            return Optional.empty();
        }
        Command.Result result = command.get().run(List.of("-w", "5", "-S"));
        return result.status() == 0 ? Optional.of(parse(program, result.text())) : Optional.empty();
    }

    static FilterTable parse(String program, String listing) {
        List<FilterTable.BaseChain> bases = new ArrayList<>();
        Map<String, List<FilterRule>> chains = new HashMap<>();
        List<String[]> lines = listing.lines()
                .map(line -> line.split(" ", 3))
                .filter(words -> words.length > 1)
                .toList();
        for (String[] words : lines) {
            chains.putIfAbsent(words[1], new ArrayList<>());
            if (words[0].equals("-P") && !words[1].equals("INPUT")) {
                bases.add(new FilterTable.BaseChain(
                        words[1], FilterTable.Hook.valueOf(words[1]), words[2].equals("DROP")));
            }
        }
        for (String[] words : lines) {
            if (words[0].equals("-A") && words.length == 3) {
                requireNonNull(chains.get(words[1])).add(rule(words[1], words[2], chains.keySet()));
            }
        }
        return new FilterTable("filter", program + " -S", bases, chains);
    }

    private static FilterRule rule(String chain, String text, Set<String> chains) {
        List<String> words =
                List.of(new Rule(text).withoutComments().text().strip().split(" ", -1));
        int at = Math.max(words.indexOf("-j"), words.indexOf("-g"));
        String target = at < 0 ? "" : words.get(at + 1);
        FilterRule.Verdict verdict = switch (target) {
            case "ACCEPT", "DROP", "REJECT", "RETURN" -> FilterRule.Verdict.valueOf(target);
            case "NFQUEUE", "QUEUE" -> FilterRule.Verdict.UNKNOWN;
            case String _
            when chains.contains(target) ->
                words.get(at).equals("-g") ? FilterRule.Verdict.GOTO : FilterRule.Verdict.JUMP;
            default -> FilterRule.Verdict.CONTINUE;
        };
        List<String> matches = at < 0 ? words : words.subList(0, at);
        return new FilterRule(
                '"' + text + '"', packet -> test(matches, packet, chain.startsWith("KUBE-")), verdict, target);
    }

    private static FilterRule.Applies test(List<String> words, Packet packet, boolean ofAProxy) {
        FilterRule.Applies all = FilterRule.Applies.YES;
        for (int i = 0; i < words.size(); i++) {
            String option = words.get(i);
            if (option.startsWith("-")) {
                boolean negated = i > 0 && words.get(i - 1).equals("!");
                String value = i + 1 < words.size() ? words.get(i + 1) : "";
                all = all.and(FilterRule.Applies.of(
                        holds(option, value, packet, ofAProxy).map(result -> result != negated)));
            }
        }
        return all;
    }

    /** A proxy's own chains test only the masquerade mark, which a pod's packet for a cluster IP lacks. */
    private static Optional<Boolean> holds(String option, String value, Packet packet, boolean ofAProxy) {
        return switch (option) {
            case "-m" -> Optional.of(true).filter(_ -> KNOWN_MATCHES.contains(value));
            case "-d" -> packet.destination().flatMap(address -> rangeOf(value).map(range -> range.contains(address)));
            case "-p" ->
                packet.protocol()
                        .map(protocol -> value.equals(protocol.lowerCase())
                                || value.equals(Integer.toString(protocol.number())));
            case "--dport", "--dports" ->
                packet.port().stream()
                        .mapToObj(port -> Stream.of(value.split(",", -1)).anyMatch(range -> includes(range, port)))
                        .findFirst();
            case "--ctstate", "--state" ->
                Optional.of(Stream.of(value.split(",", -1)).anyMatch(Set.of("NEW", "DNAT")::contains));
            case "--mark" -> Optional.of(false).filter(_ -> ofAProxy);
            default -> Optional.empty();
        };
    }

    /** Empty for a mask with gaps, and for IPv4 addresses that are written as IPv6. */
    private static Optional<Cidr> rangeOf(String text) {
        try {
            return Optional.of(Cidr.parse(text));
        } catch (IllegalArgumentException _) {
            return Optional.empty();
        }
    }

    private static boolean includes(String range, int port) {
        String[] ends = range.split(":", -1);
        return range.matches("\\d{1,5}(:\\d{1,5})?")
                && Integer.parseInt(ends[0]) <= port
                && port <= Integer.parseInt(ends[ends.length - 1]);
    }
}

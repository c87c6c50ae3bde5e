package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import io.nodeplane.iptables.rule.Rule;
import io.nodeplane.iptables.rule.Table;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What {@code iptables-save} showed, reduced to what a proxy needs in order to adopt it. */
public final class Snapshot {
    private static final Pattern UNREADABLE = Pattern.compile("# Table `(\\w+)' is incompatible.*");
    private static final Pattern UDP_FRONTEND = Pattern.compile(
            "(?:-d (\\S+)/(?:32|128) )?-p udp .*--dport (\\d{1,5}) -j KUBE-(?:SVC|SVL|EXT|FW)-[A-Z2-7]{16}");

    /** Every chain that a proxy owns. */
    final Map<ChainId, Fingerprint> owned = new HashMap<>();

    /** The rules of the filter table's KUBE- chains, whoever owns them. */
    final Map<ChainId, List<Rule>> filterRules = new HashMap<>();

    /** The rules of the built-in chains. */
    final List<Hook> hooks = new ArrayList<>();

    /** Chains of ours that another program jumps to, which the kernel would refuse to delete. */
    final Set<ChainId> borrowed = new HashSet<>();

    /** Tables that the nft tools would not print, because another program wrote rules that they cannot express. */
    final Set<Table> unreadable = EnumSet.noneOf(Table.class);

    private final IpFamily family;
    private final Set<ChainId> builtIn = new HashSet<>();
    private final Set<IpPort> udpFrontends = new HashSet<>();

    private Snapshot(IpFamily family) {
        this.family = family;
    }

    static Snapshot parse(IpFamily family, InputStream save) throws IOException {
        Snapshot snapshot = new Snapshot(family);
        BufferedReader lines = new BufferedReader(new InputStreamReader(save, ISO_8859_1), 1 << 16);
        Optional<Table> table = Optional.empty();
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            if (line.startsWith("*")) {
                table = tableNamed(line.substring(1));
            } else if (line.startsWith("-A ")) {
                String whole = withContinuation(line, lines);
                table.ifPresent(current -> snapshot.addRule(current, whole));
            } else if (line.startsWith(":") && table.isPresent()) {
                snapshot.addChain(table.get(), line);
            } else {
                Matcher notice = UNREADABLE.matcher(line);
                if (notice.matches()) {
                    tableNamed(notice.group(1)).ifPresent(snapshot.unreadable::add);
                }
            }
        }
        return snapshot;
    }

    public boolean has(ChainId chain) {
        return owned.containsKey(chain);
    }

    /** The UDP addresses and node ports that the rules translate, whether we or kube-proxy wrote them. */
    public Set<IpPort> udpFrontends() {
        return udpFrontends;
    }

    private void addChain(Table table, String line) {
        String[] words = line.substring(1).split(" ", -1);
        ChainId chain = new ChainId(table, words[0]);
        if (words.length > 1 && !words[1].equals("-")) {
            builtIn.add(chain);
        } else if (ProxyChains.owns(chain)) {
            owned.put(chain, Fingerprint.EMPTY);
        }
        if (table == Table.FILTER && chain.name().startsWith("KUBE-")) {
            filterRules.put(chain, new ArrayList<>());
        }
    }

    private void addRule(Table table, String line) {
        int space = line.indexOf(' ', 3);
        ChainId chain = new ChainId(table, space < 0 ? line.substring(3) : line.substring(3, space));
        Rule rule = new Rule(space < 0 ? "" : line.substring(space + 1).strip());
        List<Rule> kept = filterRules.get(chain);
        if (kept != null) {
            kept.add(rule);
        }
        if (owned.computeIfPresent(chain, (_, fingerprint) -> fingerprint.plus(rule)) != null) {
            noteUdpFrontend(rule);
            return;
        }
        Hook hook = new Hook(chain, rule);
        if (builtIn.contains(chain)) {
            hooks.add(hook);
        }
        ChainId target = new ChainId(table, rule.target());
        if (ProxyChains.owns(target) && !(builtIn.contains(chain) && ProxyChains.owns(hook))) {
            borrowed.add(target);
        }
    }

    private void noteUdpFrontend(Rule rule) {
        if (!rule.text().contains("-m udp --dport ")) {
            return;
        }
        Matcher match = UDP_FRONTEND.matcher(rule.text());
        if (match.matches()) {
            try {
                IpAddress address =
                        match.group(1) == null ? IpAddress.wildcard(family) : IpAddress.parse(match.group(1));
                udpFrontends.add(new IpPort(address, Integer.parseInt(match.group(2)) & 0xffff));
            } catch (IllegalArgumentException _) {
                // No proxy wrote this rule, so it is no frontend of ours. The sync will replace it.
            }
        }
    }

    /** Another program's comment may hold line breaks, and what follows them must not pass for rules. */
    private static String withContinuation(String first, BufferedReader lines) throws IOException {
        StringBuilder whole = new StringBuilder(first);
        boolean quoted = endsQuoted(first, false);
        while (quoted) {
            String next = lines.readLine();
            if (next == null) {
                throw new IOException("iptables-save printed a quotation that never ends, in: " + first);
            }
            whole.append(' ').append(next);
            quoted = endsQuoted(next, true);
        }
        return whole.toString();
    }

    private static boolean endsQuoted(String line, boolean startsQuoted) {
        boolean quoted = startsQuoted;
        boolean escaped = false;
        for (int i = 0; i < line.length(); i++) {
            char c = line.charAt(i);
            // A quotation opens only at the start of a word: chain and interface names may hold a bare quote.
            if (c == '"' && !escaped && (quoted || line.startsWith(" ", i - 1))) {
                quoted = !quoted;
            }
            escaped = quoted && !escaped && c == '\\';
        }
        return quoted;
    }

    private static Optional<Table> tableNamed(String name) {
        return Stream.of(Table.values())
                .filter(table -> table.toString().equals(name))
                .findFirst();
    }
}

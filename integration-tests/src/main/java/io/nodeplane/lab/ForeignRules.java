package io.nodeplane.lab;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Other programs' rules that the proxy's iptables tools cannot decode, in the tables and chains that it shares with
 * them. None matches a packet of the lab's.
 *
 * <p>On nft tools they are native nftables rules, as Tailscale writes. On legacy tools they use a match whose library
 * the proxy's tools lack, as when the host has more extensions than the proxy's image.
 */
public final class ForeignRules implements AutoCloseable {
    /** Every one of them has this comment. */
    public static final String COMMENT = "foreign";

    private static final String HIDDEN_MATCH = "multiport";
    private static final Pattern HANDLE = Pattern.compile("comment \"" + COMMENT + "\" # handle (\\d+)");

    private final Namespace node;
    private final Variant variant;
    private final List<String> undo = new ArrayList<>();
    private int inserted;

    /** Puts each at the top of its chain, in both families. */
    public ForeignRules(Namespace node, Variant variant) {
        this.node = node;
        this.variant = variant;
        for (boolean v6 : List.of(false, true)) {
            for (String table : List.of("mangle", "filter")) {
                shell(iptables(v6) + " -t " + table + " -N vpn");
                undo.add(iptables(v6) + " -t " + table + " -X vpn");
                undo.add(insert(v6, table, "vpn", "meta mark set 1"));
            }
            undo.add(insert(
                    v6,
                    "nat",
                    "POSTROUTING",
                    (v6 ? "ip6 saddr 2001:db8:f::/64" : "ip saddr 192.0.2.0/24") + " masquerade"));
            undo.add(insert(v6, "nat", "OUTPUT", "oifname vpn0 meta mark set meta mark & 0xff00ffff ^ 0x40000"));
            undo.add(insert(v6, "filter", "FORWARD", "iifname vpn0 ct state new accept"));
            undo.add(insert(v6, "filter", "INPUT", "iifname { vpn0, vpn1 } reject"));
        }
    }

    /** The proxy's command, with tools that lack the library. */
    public static List<String> unreadableBy(Variant variant, List<String> command) {
        if (variant.tools().equals("nft")) {
            return command;
        }
        Path folder = Scratch.folder("xtables");
        Shell.script(folder, "ln -s ${XTABLES_LIBDIR:-/usr/lib/*/xtables}/* . && rm libxt_" + HIDDEN_MATCH + ".so");
        return Stream.concat(Stream.of("env", "XTABLES_LIBDIR=" + folder), command.stream())
                .toList();
    }

    /** Puts one more at the top of a chain, and returns the command that deletes it. Legacy tools get a rule of their own. */
    public String insert(boolean v6, String table, String chain, String nftRule) {
        if (variant.tools().equals("legacy")) {
            String rule = "%s -p tcp -m comment --comment %s -m %s --dports 1,%d -j RETURN"
                    .formatted(chain, COMMENT, HIDDEN_MATCH, 2 + inserted++);
            shell(iptables(v6) + " -t " + table + " -I " + rule);
            return iptables(v6) + " -t " + table + " -D " + rule;
        }
        String place = (v6 ? "ip6 " : "ip ") + table + " " + chain;
        // The iptables tools make a built-in chain, with the hook that they expect, when they first write to it.
        if (node.attempt(List.of("nft", "list chain " + place)).status() != 0) {
            shell("%1$s -t %2$s -A %3$s -j RETURN; %1$s -t %2$s -F %3$s".formatted(iptables(v6), table, chain));
        }
        node.run("nft", "insert rule " + place + " " + nftRule + " comment " + COMMENT);
        // With --echo nft would read every table, and start again at each of the proxy's commits.
        Matcher handle = HANDLE.matcher(node.run("nft", "--handle", "list chain " + place));
        if (!handle.find()) {
            throw new IllegalStateException("nft named no handle for " + nftRule);
        }
        return "nft delete rule " + place + " handle " + handle.group(1);
    }

    /** Every chain and rule of both families, by a tool that can print them all, without counters. */
    public List<String> everything() {
        String listing = variant.tools().equals("nft")
                ? shell("nft --stateless list ruleset 2>/dev/null")
                : shell("iptables-legacy-save; ip6tables-legacy-save");
        return listing.lines()
                .filter(line -> !line.startsWith("#"))
                .map(line -> line.replaceFirst(" \\[\\d+:\\d+]$", "").strip())
                .toList();
    }

    /** Fails if one of the first rules is gone. */
    @Override
    public void close() {
        shell(String.join("\n", undo.reversed()));
    }

    private String iptables(boolean v6) {
        return (v6 ? "ip6tables-" : "iptables-") + variant.tools() + " -w";
    }

    private String shell(String script) {
        return node.run("sh", "-ec", script);
    }
}

package io.nodeplane.lab;

import static java.util.Comparator.comparing;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a proxy has written into a namespace, as the independent tools print it. */
public record KernelState(Namespace namespace, Variant variant) {
    /** All of it, but for draining servers and the order of its hooks, which is not its to keep. */
    public List<String> all() {
        Map<Boolean, List<String>> byChain =
                rules().stream().collect(Collectors.partitioningBy(rule -> rule.matches(".* -A [A-Z]+ .*")));
        Stream<String> ipvs = variant.ipvs() ? ipvs().stream().filter(line -> !line.endsWith(" -w 0")) : Stream.empty();
        return Stream.of(
                        byChain.getOrDefault(true, List.of()).stream().sorted(),
                        byChain.getOrDefault(false, List.of()).stream(),
                        ipvs)
                .flatMap(lines -> lines)
                .toList();
    }

    /** The servers, the sets, the dummy link and any parked addresses. */
    public List<String> ipvs() {
        String script =
                "ipvsadm -S -n; ipset save; ip -o link show type dummy | cut -d' ' -f2; ip -o addr show type dummy | awk '{print \"bound \" $4}'; ip route show table all proto 110";
        return namespace
                .run("sh", "-c", script)
                .lines()
                .map(line -> line.replaceAll(" (hashsize|initval|bucketsize) \\S+", ""))
                .sorted()
                .toList();
    }

    /** Both families' chains and rules, without counters and remarks, in an order that does not depend on history. */
    public List<String> rules() {
        List<String> rules = new ArrayList<>();
        for (String program : List.of("iptables", "ip6tables")) {
            String table = "";
            for (String line : namespace
                    .run(program + "-" + variant.tools() + "-save")
                    .lines()
                    .toList()) {
                if (line.startsWith("*")) {
                    table = program + " " + line.substring(1) + " ";
                } else if (line.startsWith("-A ") || line.matches(":\\S+ - .*")) {
                    rules.add(table + line.replaceFirst(" - \\[\\d+:\\d+]$", ""));
                }
            }
        }
        // The sort is stable, so each chain keeps the order of its rules.
        rules.sort(comparing(rule -> rule.replaceFirst("^(\\S+ \\S+ (-A )?\\S+).*", "$1")));
        if (variant.nftables()) {
            rules.addAll(NftListing.of(namespace));
        }
        return rules;
    }
}

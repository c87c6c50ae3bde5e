package io.nodeplane.lab;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The proxy's nftables tables as {@code nft} lists them, in an order that does not depend on history. */
public final class NftListing {

    private static final Pattern OBJECT = Pattern.compile("(?ms)^\t(\\w+ \\S+) \\{$(.*?)^\t}$");
    private static final Pattern ELEMENTS = Pattern.compile("(?s)elements = \\{(.*?)}");

    private NftListing() {}

    /** A line for each declaration, rule and element. It leaves out counters, and the elements that packets add. */
    public static List<String> of(Namespace namespace) {
        return parse(namespace.run("nft", "--stateless", "list", "ruleset"), "kube-proxy");
    }

    public static List<String> parseWithBridge(String listing) {
        return parse(listing, "kube-proxy|nodeplane-bridge");
    }

    private static List<String> parse(String listing, String tableNames) {
        Pattern tables = Pattern.compile("(?ms)^table (ip6? (?:" + tableNames + ")) \\{$(.*?)^}$");
        Map<String, List<String>> objects = new TreeMap<>();
        tables.matcher(listing).results().forEach(table -> {
            objects.put(
                    table.group(1),
                    table.group(2)
                            .lines()
                            .filter(line -> line.startsWith("\tflags"))
                            .toList());
            OBJECT.matcher(table.group(2))
                    .results()
                    .forEach(object -> objects.put(table.group(1) + " " + object.group(1), linesOf(object.group(2))));
        });
        List<String> lines = new ArrayList<>();
        objects.forEach((name, content) -> {
            lines.add(name);
            content.forEach(line -> lines.add(name + ": " + line.strip()));
        });
        return lines;
    }

    private static List<String> linesOf(String body) {
        Stream<String> elements = body.contains("flags dynamic")
                ? Stream.empty()
                : ELEMENTS.matcher(body)
                        .results()
                        .flatMap(list -> Stream.of(list.group(1).split(",")))
                        .map(String::strip)
                        .sorted();
        return Stream.concat(ELEMENTS.matcher(body).replaceAll("").lines(), elements)
                .filter(line -> !line.isBlank())
                .toList();
    }
}

package io.nodeplane.iptables.mode;

import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.sync.FormerRoutes;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Rule;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads from the nat table where an earlier proxy, we or kube-proxy, sent some ports' traffic. */
final class FormerEndpoints {
    private static final Pattern DNAT = Pattern.compile("-j DNAT --to-destination \\[?([\\da-f.:]+)]?:(\\d{1,5})$");

    private final Driver driver;
    private final Map<ChainId, List<Rule>> read = new HashMap<>();

    FormerEndpoints(Driver driver) {
        this.driver = driver;
    }

    Map<PortName, FormerRoutes> of(List<PortPlan> ports) throws IOException {
        readFrom(ports.stream()
                .flatMap(port -> Stream.of(TrafficPolicy.values()).map(new ChainNames(port.name())::balancer))
                .toList());
        Map<PortName, FormerRoutes> remains = new HashMap<>();
        for (PortPlan port : ports) {
            ChainNames names = new ChainNames(port.name());
            List<Rule> cluster = rulesBelow(names.balancer(TrafficPolicy.CLUSTER));
            List<Rule> local = rulesBelow(names.balancer(TrafficPolicy.LOCAL));
            boolean affinity = Stream.concat(cluster.stream(), local.stream())
                    .anyMatch(rule -> rule.text().contains("-m recent "));
            FormerRoutes found = new FormerRoutes(endpointsIn(cluster), endpointsIn(local), affinity);
            if (!found.isEmpty()) {
                remains.put(port.name(), found);
            }
        }
        return remains;
    }

    /** Reads the chains and all that they lead to, a level at a time. */
    private void readFrom(List<ChainId> chains) throws IOException {
        if (chains.isEmpty()) {
            return;
        }
        Map<ChainId, List<Rule>> found = driver.rulesOf(chains, _ -> false);
        chains.forEach(chain -> read.put(chain, found.getOrDefault(chain, List.of())));
        readFrom(found.values().stream()
                .flatMap(FormerEndpoints::nextChains)
                .filter(chain -> !read.containsKey(chain))
                .distinct()
                .toList());
    }

    private List<Rule> rulesBelow(ChainId chain) {
        List<Rule> own = read.getOrDefault(chain, List.of());
        return Stream.concat(own.stream(), nextChains(own).flatMap(next -> rulesBelow(next).stream()))
                .toList();
    }

    private static Stream<ChainId> nextChains(List<Rule> rules) {
        return rules.stream()
                .map(Rule::target)
                .filter(ChainNames::isOfAPort)
                .distinct()
                .map(ChainId::nat);
    }

    private static List<IpPort> endpointsIn(List<Rule> rules) {
        return rules.stream().flatMap(rule -> destinationOf(rule).stream()).toList();
    }

    private static Optional<IpPort> destinationOf(Rule rule) {
        Matcher dnat = DNAT.matcher(rule.text());
        try {
            return dnat.find()
                    ? Optional.of(new IpPort(IpAddress.parse(dnat.group(1)), Integer.parseInt(dnat.group(2))))
                    : Optional.empty();
        } catch (IllegalArgumentException notAProxysRule) {
            return Optional.empty();
        }
    }
}

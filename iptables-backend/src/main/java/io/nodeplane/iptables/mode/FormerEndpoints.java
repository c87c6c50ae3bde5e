package io.nodeplane.iptables.mode;

import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.PortName;
import io.nodeplane.core.plan.PortPlan;
import io.nodeplane.core.sync.Remains;
import io.nodeplane.iptables.driver.Listing;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Rule;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads from the nat table where an earlier proxy, we or kube-proxy, sent some ports' traffic. */
final class FormerEndpoints implements Listing {
    private static final Pattern DNAT = Pattern.compile("-j DNAT --to-destination \\[?([\\da-f.:]+)]?:(\\d{1,5})$");

    private final List<PortPlan> ports;
    private final Map<ChainId, List<Rule>> balancers = new HashMap<>();
    private final Map<String, IpPort> endpointChains = new HashMap<>();

    FormerEndpoints(List<PortPlan> ports) {
        this.ports = ports;
        for (PortPlan port : ports) {
            for (TrafficPolicy scope : TrafficPolicy.values()) {
                balancers.put(new ChainNames(port.name()).balancer(scope), new ArrayList<>());
            }
        }
    }

    @Override
    public void rule(ChainId chain, Rule rule) {
        List<Rule> balancer = balancers.get(chain);
        if (balancer != null) {
            balancer.add(rule);
        } else if (chain.name().startsWith("KUBE-SEP-")) {
            destinationOf(rule).ifPresent(at -> endpointChains.put(chain.name(), at));
        }
    }

    Map<PortName, Remains> remains() {
        Map<PortName, Remains> remains = new HashMap<>();
        for (PortPlan port : ports) {
            List<Rule> cluster = rulesOf(port, TrafficPolicy.CLUSTER);
            List<Rule> local = rulesOf(port, TrafficPolicy.LOCAL);
            boolean affinity = Stream.concat(cluster.stream(), local.stream())
                    .anyMatch(rule -> rule.text().contains("-m recent "));
            Remains found = new Remains(endpointsIn(cluster), endpointsIn(local), affinity);
            if (!found.isEmpty()) {
                remains.put(port.name(), found);
            }
        }
        return remains;
    }

    private List<Rule> rulesOf(PortPlan port, TrafficPolicy scope) {
        return balancers.getOrDefault(new ChainNames(port.name()).balancer(scope), List.of());
    }

    private List<IpPort> endpointsIn(List<Rule> balancer) {
        return balancer.stream()
                .flatMap(rule ->
                        destinationOf(rule).or(() -> Optional.ofNullable(endpointChains.get(rule.target()))).stream())
                .toList();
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

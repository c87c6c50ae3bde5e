package io.nodeplane.cri.container;

import static io.nodeplane.document.Unset.or;

import io.fabric8.kubernetes.api.model.HostAlias;
import io.fabric8.kubernetes.api.model.PodDNSConfig;
import io.fabric8.kubernetes.api.model.PodDNSConfigOption;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A pod's host name and DNS configuration. */
record PodDns(NodePod pod, AgentSettings.PodDefaults node) {
    private static final int LONGEST_HOSTNAME = 63;
    private static final int MOST_SERVERS = 3;
    private static final int MOST_SEARCHES = 32;
    private static final int LONGEST_SEARCH_LINE = 2048;

    /** The host name as the pod's kernel reports it. */
    String nodename() throws IOException {
        String name = Boolean.TRUE.equals(pod.spec().getSetHostnameAsFQDN())
                ? fullName().orElseGet(this::hostname)
                : hostname();
        if (name.length() > LONGEST_HOSTNAME + 1) {
            throw new IOException("the FQDN " + name + " is too long for a host name (64 characters is the max)");
        }
        return name;
    }

    /** The pod's {@code /etc/hosts}. A pod on the host network gets the node's own file. */
    String hostsFile(List<String> podIps, String nodeHosts) {
        StringBuilder hosts = new StringBuilder();
        if (pod.usesHostNetwork()) {
            hosts.append("# Kubernetes-managed hosts file (host network).\n")
                    .append(nodeHosts)
                    .append('\n');
        } else {
            hosts.append("""
                    # Kubernetes-managed hosts file.
                    127.0.0.1\tlocalhost
                    ::1\tlocalhost ip6-localhost ip6-loopback
                    fe00::0\tip6-localnet
                    fe00::0\tip6-mcastprefix
                    fe00::1\tip6-allnodes
                    fe00::2\tip6-allrouters
                    """);
            String names = fullName().map(name -> name + "\t").orElse("") + hostname();
            podIps.forEach(ip -> hosts.append(ip + "\t" + names + "\n"));
        }
        if (!pod.spec().getHostAliases().isEmpty()) {
            hosts.append("\n# Entries added by HostAliases.\n");
            for (HostAlias alias : pod.spec().getHostAliases()) {
                hosts.append(alias.getIp() + "\t" + String.join("\t", alias.getHostnames()) + "\n");
            }
        }
        return hosts.toString();
    }

    Cri.Dns dns(String nodeResolvConf, AgentEvents.About events) {
        Resolver resolver = new Resolver();
        String policy = String.valueOf(pod.spec().getDnsPolicy());
        boolean wantsCluster =
                policy.equals("ClusterFirstWithHostNet") || (policy.equals("ClusterFirst") && !pod.usesHostNetwork());
        if (wantsCluster && !node.clusterDns().isEmpty()) {
            resolver.servers.addAll(node.clusterDns());
            if (!node.clusterDomain().isEmpty()) {
                String domain = node.clusterDomain();
                resolver.searches.addAll(List.of(pod.namespace() + ".svc." + domain, "svc." + domain, domain));
            }
            resolver.searches.addAll(Resolver.parse(nodeResolvConf).searches);
            resolver.option("ndots:5");
        } else if (!policy.equals("None")) {
            if (wantsCluster) {
                events.warning(
                        "MissingClusterDNS", "clusterDNS is not configured, so the pod gets the node's resolver");
            }
            resolver = Resolver.parse(node.resolvConf().isPresent() ? nodeResolvConf : "nameserver 127.0.0.1");
        }
        if (pod.spec().getDnsConfig() != null) {
            PodDNSConfig own = pod.spec().getDnsConfig();
            resolver.servers.addAll(own.getNameservers());
            resolver.searches.addAll(own.getSearches());
            for (PodDNSConfigOption option : own.getOptions()) {
                resolver.option(
                        option.getName() + (or(option.getValue(), "").isEmpty() ? "" : ":" + option.getValue()));
            }
        }
        return resolver.capped(events);
    }

    private String hostname() {
        String name = or(pod.spec().getHostname(), pod.name());
        return name.substring(0, Math.min(name.length(), LONGEST_HOSTNAME)).replaceFirst("[-.]+$", "");
    }

    private Optional<String> fullName() {
        return Optional.ofNullable(pod.spec().getSubdomain())
                .filter(subdomain -> !subdomain.isEmpty())
                .map(subdomain ->
                        String.join(".", hostname(), subdomain, pod.namespace(), "svc", node.clusterDomain()));
    }

    /** The content of a resolv.conf. */
    private static final class Resolver {
        final Set<String> servers = new LinkedHashSet<>();
        final Set<String> searches = new LinkedHashSet<>();
        final Map<String, String> optionsByName = new LinkedHashMap<>();

        static Resolver parse(String text) {
            Resolver resolver = new Resolver();
            for (String line : text.lines().toList()) {
                List<String> words =
                        List.of(line.replaceFirst("[#;].*", "").strip().split("\\s+", -1));
                List<String> values = words.subList(1, words.size());
                switch (words.getFirst()) {
                    case "nameserver" -> values.stream().limit(1).forEach(resolver.servers::add);
                    case "options" -> values.forEach(resolver::option);
                    case "search" -> {
                        resolver.searches.clear();
                        values.stream()
                                .filter(domain -> !domain.equals("."))
                                .forEach(domain -> resolver.searches.add(domain.replaceFirst("\\.$", "")));
                    }
                    default -> {}
                }
            }
            return resolver;
        }

        void option(String option) {
            optionsByName.put(option.replaceFirst(":.*", ""), option);
        }

        Cri.Dns capped(AgentEvents.About events) {
            List<String> domains = new ArrayList<>(searches);
            while (domains.size() > MOST_SEARCHES || String.join(" ", domains).length() > LONGEST_SEARCH_LINE) {
                domains.removeLast();
            }
            if (servers.size() > MOST_SERVERS || domains.size() < searches.size()) {
                events.warning(
                        "DNSConfigForming",
                        "there are more name servers or search domains than a resolver takes, so the last ones are left out");
            }
            return Cri.Dns.newBuilder()
                    .addAllServers(servers.stream().limit(MOST_SERVERS).toList())
                    .addAllSearches(domains)
                    .addAllOptions(optionsByName.values())
                    .build();
        }
    }
}

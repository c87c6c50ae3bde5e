package io.nodeplane.core.source;

import static io.nodeplane.document.Unset.or;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Service;
import io.nodeplane.core.cluster.SourceRanges;
import io.nodeplane.core.cluster.TrafficPolicy;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.proto.Wire;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A Service as the API writes it. */
final class ServiceObject extends ApiObject {
    /** A Service with this label belongs to another proxy. */
    static final String PROXY_NAME_LABEL = "service.kubernetes.io/service-proxy-name";

    private static final String SCHEDULER_ANNOTATION = "nodeplane.io/scheduler";
    private static final String IPVS_SCHEDULER_ANNOTATION = "nodeplane.io/ipvs-scheduler";
    private static final int DEFAULT_AFFINITY_SECONDS = 10_800;
    private static final int LONGEST_AFFINITY_SECONDS = 86_400;

    private record Spec(
            @Nullable String type,
            @Nullable List<Port> ports,
            @Nullable String clusterIP,
            @Nullable List<String> clusterIPs,
            @Nullable List<String> externalIPs,
            @Nullable List<String> loadBalancerSourceRanges,
            @Nullable String internalTrafficPolicy,
            @Nullable String externalTrafficPolicy,
            @Nullable Integer healthCheckNodePort,
            @Nullable String sessionAffinity,
            @Nullable AffinityConfig sessionAffinityConfig) {}

    private record Port(
            @Nullable String name,
            @Nullable String protocol,
            @Nullable Integer port,
            @Nullable Integer nodePort) {}

    private record AffinityConfig(@Nullable ClientIp clientIP) {}

    private record ClientIp(@Nullable Integer timeoutSeconds) {}

    private record Status(@Nullable LoadBalancer loadBalancer) {}

    private record LoadBalancer(@Nullable List<Ingress> ingress) {}

    private record Ingress(@Nullable String ip, @Nullable String ipMode) {}

    @JsonProperty
    private @Nullable Spec spec;

    @JsonProperty
    private @Nullable Status status;

    static ServiceObject of(Wire.Service in) {
        ServiceObject service = new ServiceObject();
        service.readMetadata(in.getMetadata());
        Wire.Service.Spec spec = in.getSpec();
        Wire.Service.AffinityConfig.ClientIp affinity =
                spec.getSessionAffinityConfig().getClientIp();
        service.spec = new Spec(
                spec.getType(),
                FieldReader.map(
                        spec.getPortsList(),
                        port -> new Port(port.getName(), port.getProtocol(), port.getPort(), port.getNodePort())),
                spec.getClusterIp(),
                spec.getClusterIpsList(),
                spec.getExternalIpsList(),
                spec.getLoadBalancerSourceRangesList(),
                spec.getInternalTrafficPolicy(),
                spec.getExternalTrafficPolicy(),
                spec.getHealthCheckNodePort(),
                spec.getSessionAffinity(),
                new AffinityConfig(new ClientIp(affinity.hasTimeoutSeconds() ? affinity.getTimeoutSeconds() : null)));
        service.status = new Status(new LoadBalancer(FieldReader.map(
                in.getStatus().getLoadBalancer().getIngressList(),
                ingress -> new Ingress(ingress.getIp(), ingress.getIpMode()))));
        return service;
    }

    @Override
    List<ClusterEvent> toEvents(FieldReader fields) {
        Optional<Service> service = spec == null ? fields.problem("spec", "is missing") : convert(spec, fields);
        return List.of(service.<ClusterEvent>map(ClusterEvent.ServiceSet::new).orElseGet(this::gone));
    }

    private ClusterEvent gone() {
        return new ClusterEvent.ServiceGone(objectName());
    }

    private Optional<Service> convert(Spec spec, FieldReader fields) {
        String type = fields.oneOf("spec.type", spec.type(), "ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
                .orElse("ClusterIP");
        boolean headless = "None".equals(spec.clusterIP())
                || FieldReader.list(spec.clusterIPs()).contains("None");
        if (headless || type.equals("ExternalName") || label(PROXY_NAME_LABEL).isPresent()) {
            return Optional.empty();
        }
        List<IpAddress> clusterIps = clusterIps(spec, fields);
        if (clusterIps.isEmpty()) {
            return Optional.empty();
        }
        List<IpAddress> externalIps = FieldReader.each("spec.externalIPs", spec.externalIPs(), fields::address);
        boolean reachedFromOutside = !type.equals("ClusterIP") || !externalIps.isEmpty();
        TrafficPolicy externalPolicy = reachedFromOutside
                ? policy("spec.externalTrafficPolicy", spec.externalTrafficPolicy(), fields)
                : TrafficPolicy.CLUSTER;
        boolean healthChecked = type.equals("LoadBalancer") && externalPolicy == TrafficPolicy.LOCAL;
        return Optional.of(new Service(
                objectName(),
                uid(),
                creationTime(),
                ports(spec, fields),
                clusterIps,
                externalIps,
                loadBalancerIps(fields),
                sources(spec, fields),
                policy("spec.internalTrafficPolicy", spec.internalTrafficPolicy(), fields),
                externalPolicy,
                healthChecked ? fields.optionalPort("spec.healthCheckNodePort", spec.healthCheckNodePort()) : 0,
                affinitySeconds(spec, fields),
                annotation(SCHEDULER_ANNOTATION)
                        .or(() -> annotation(IPVS_SCHEDULER_ANNOTATION))
                        .orElse("")
                        .strip()));
    }

    private static List<IpAddress> clusterIps(Spec spec, FieldReader fields) {
        String primary = or(spec.clusterIP(), "");
        if (FieldReader.list(spec.clusterIPs()).isEmpty()) {
            Optional<IpAddress> only = primary.isEmpty()
                    ? fields.problem(
                            "spec.clusterIP", "is missing; without an API server to allocate one, it must be given")
                    : fields.address("spec.clusterIP", primary);
            return only.stream().toList();
        }
        if (!primary.isEmpty()
                && !primary.equals(FieldReader.list(spec.clusterIPs()).getFirst())) {
            fields.problem("spec.clusterIP", "must equal the first of spec.clusterIPs");
        }
        return FieldReader.each("spec.clusterIPs", spec.clusterIPs(), fields::address);
    }

    private static List<Service.Port> ports(Spec spec, FieldReader fields) {
        Set<String> names = new HashSet<>();
        return FieldReader.each("spec.ports", spec.ports(), (path, port) -> {
            String name = or(port.name(), "").intern();
            if (!names.add(name)) {
                return fields.problem(path, "each port of a Service needs a name of its own");
            }
            int nodePort = fields.optionalPort(path + ".nodePort", port.nodePort());
            return fields.protocol(path + ".protocol", port.protocol())
                    .flatMap(protocol -> fields.port(path + ".port", port.port())
                            .map(number -> new Service.Port(name, protocol, number, nodePort)));
        });
    }

    /**
     * With {@code ipMode: Proxy} the load balancer must see the traffic itself, so we must not intercept its address.
     */
    private List<IpAddress> loadBalancerIps(FieldReader fields) {
        List<Ingress> entries = status == null || status.loadBalancer() == null
                ? null
                : status.loadBalancer().ingress();
        return FieldReader.each("status.loadBalancer.ingress", entries, (path, ingress) -> {
            boolean ours = fields.oneOf(path + ".ipMode", ingress.ipMode(), "VIP", "Proxy")
                    .filter("VIP"::equals)
                    .isPresent();
            return ours && !or(ingress.ip(), "").isEmpty()
                    ? fields.address(path + ".ip", ingress.ip())
                    : Optional.empty();
        });
    }

    private static SourceRanges sources(Spec spec, FieldReader fields) {
        return FieldReader.list(spec.loadBalancerSourceRanges()).isEmpty()
                ? SourceRanges.ANYONE
                : new SourceRanges.Only(FieldReader.each(
                        "spec.loadBalancerSourceRanges", spec.loadBalancerSourceRanges(), fields::range));
    }

    private static TrafficPolicy policy(String path, @Nullable String text, FieldReader fields) {
        return fields.oneOf(path, text, "Cluster", "Local")
                        .filter("Local"::equals)
                        .isPresent()
                ? TrafficPolicy.LOCAL
                : TrafficPolicy.CLUSTER;
    }

    private static int affinitySeconds(Spec spec, FieldReader fields) {
        if (fields.oneOf("spec.sessionAffinity", spec.sessionAffinity(), "None", "ClientIP")
                .filter("ClientIP"::equals)
                .isEmpty()) {
            return 0;
        }
        int seconds = Optional.ofNullable(spec.sessionAffinityConfig())
                .map(AffinityConfig::clientIP)
                .map(ClientIp::timeoutSeconds)
                .orElse(DEFAULT_AFFINITY_SECONDS);
        if (seconds < 1 || seconds > LONGEST_AFFINITY_SECONDS) {
            fields.problem(
                    "spec.sessionAffinityConfig.clientIP.timeoutSeconds", "expected 1 to " + LONGEST_AFFINITY_SECONDS);
            return DEFAULT_AFFINITY_SECONDS;
        }
        return seconds;
    }
}

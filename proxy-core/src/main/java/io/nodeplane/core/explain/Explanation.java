package io.nodeplane.core.explain;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonValue;
import io.nodeplane.core.mode.Finding;
import io.nodeplane.core.plan.EndpointVerdicts;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Comparison;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One Service as this node serves it. The field names, here and in the parts, are those of {@code explain -o json}.
 *
 * @param affinitySeconds 0 for no affinity
 * @param notes behaviour that is correct but may surprise
 * @param problems why packets may not do what the Service asks for
 * @param pods the names of the endpoints' pods, by address, as far as they are known
 * @param findings why clients may fail although the proxy does its job
 */
public record Explanation(
        String service,
        String node,
        int affinitySeconds,
        List<Family> families,
        List<String> notes,
        List<String> problems,
        Map<String, String> pods,
        List<Finding> findings) {
    public record Family(
            String family, List<Port> ports, ServicePlan.@Nullable HealthCheck healthCheck, Comparison kernel) {}

    public record Port(String name, String protocol, List<Path> routes) {}

    public enum Action {
        @JsonProperty("balance")
        BALANCE,
        @JsonProperty("reject")
        REJECT,
        @JsonProperty("drop")
        DROP
    }

    /** The clients that a path applies to. Pods count as outside clients unless the proxy can recognise them. */
    public enum Clients {
        ALL,
        OUTSIDE,
        PODS_AND_NODE,
        NODE;

        @JsonValue
        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', ' ');
        }
    }

    /** The frontends under one traffic policy, and where they lead. */
    public record Path(
            String policy,
            List<FrontendInfo> frontends,
            Action action,
            List<EndpointVerdicts.Chosen> chosen,
            List<EndpointVerdicts.LeftOut> leftOut) {}

    /**
     * A frontend.
     *
     * @param sourceRanges null if any source may connect
     */
    public record FrontendInfo(
            String type,
            String address,
            Clients clients,
            @Nullable List<String> sourceRanges) {}

    public Explanation with(Map<String, String> podNames, List<Finding> more) {
        return new Explanation(
                service,
                node,
                affinitySeconds,
                families,
                notes,
                problems,
                podNames,
                Stream.concat(findings.stream(), more.stream()).toList());
    }

    /** The endpoint's pod, if that is known. The endpoint may have a port. */
    public Optional<String> podAt(String endpoint) {
        return Optional.ofNullable(pods.getOrDefault(
                endpoint, pods.get(endpoint.replaceFirst(":\\d+$", "").replaceAll("[\\[\\]]", ""))));
    }

    public boolean kernelDiffers() {
        return families.stream().anyMatch(family -> family.kernel().differs());
    }
}

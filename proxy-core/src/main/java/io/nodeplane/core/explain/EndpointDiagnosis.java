package io.nodeplane.core.explain;

import static java.util.stream.Collectors.joining;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.mode.Finding;
import io.nodeplane.core.plan.EndpointVerdicts;
import io.nodeplane.core.source.ServiceDetails;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Finds why a Service has no endpoint to send a connection to. */
public final class EndpointDiagnosis {
    private static final int MOST_NAMED = 3;

    private final Explanation service;
    private final Optional<ServiceDetails> details;
    private final String namespace;
    private final List<Finding> findings = new ArrayList<>();
    private final Check check = new Check("endpoints", findings);

    private EndpointDiagnosis(Explanation service, Optional<ServiceDetails> details) {
        this.service = service;
        this.details = details;
        this.namespace = nameOf(service).namespace();
    }

    public static ObjectName nameOf(Explanation service) {
        String[] parts = service.service().split("/", 2);
        return new ObjectName(parts[0], parts[1]);
    }

    /** The same explanation, with the pods' names and the findings. */
    public static Explanation of(Explanation plain, Optional<ServiceDetails> details) {
        Explanation named = plain.with(details.map(ServiceDetails::pods).orElse(Map.of()), List.of());
        EndpointDiagnosis diagnosis = new EndpointDiagnosis(named, details);
        List<Explanation.Port> ports = named.families().stream()
                .flatMap(family -> family.ports().stream())
                .toList();
        if (!ports.isEmpty()
                && ports.stream()
                        .flatMap(port -> port.routes().stream())
                        .allMatch(path ->
                                path.chosen().isEmpty() && path.leftOut().isEmpty())) {
            diagnosis.noEndpoints();
        }
        ports.forEach(port -> port.routes().forEach(path -> diagnosis.examine(port, path)));
        return named.with(named.pods(), diagnosis.findings.stream().distinct().toList());
    }

    private void noEndpoints() {
        String selector = details.stream()
                .flatMap(known -> known.selector().entrySet().stream())
                .map(label -> label.getKey() + "=" + label.getValue())
                .collect(joining(","));
        if (selector.isEmpty()) {
            check.warning(
                    "no EndpointSlice lists an endpoint for it",
                    "give the Service a selector, or write a slice with the label kubernetes.io/service-name");
        } else {
            check.warning(
                    "its selector " + selector + " matches no pod that has an address",
                    "compare it with kubectl -n " + namespace + " get pods --show-labels");
        }
    }

    private void examine(Explanation.Port port, Explanation.Path path) {
        List<String> lacking = names(path, EndpointVerdicts.LeftOut::forLackingThePort);
        List<String> unready = names(path, EndpointVerdicts.LeftOut::forNotBeingReady);
        Optional<String> target =
                details.map(known -> known.targetPorts().get(port.name())).filter(name -> !name.matches("\\d*"));
        if (!lacking.isEmpty() && target.isPresent()) {
            check.warning(
                    "the targetPort \"" + target.get() + "\" is the name of no container's port in " + listed(lacking),
                    "give a container's port that name, or write the port's number as targetPort");
        } else if (!lacking.isEmpty() && path.chosen().isEmpty()) {
            check.warning(
                    "the slices of " + listed(lacking) + " lack the Service's port",
                    "give the slice's port the name and the protocol of the Service's");
        }
        if (path.chosen().isEmpty() && !unready.isEmpty() && path.action() == Explanation.Action.REJECT) {
            check.warning(
                    "no endpoint is ready: " + listed(unready),
                    "see the readiness probe's Events in kubectl -n " + namespace + " describe pods");
        }
        if (path.action() == Explanation.Action.DROP) {
            check.warning(
                    "under the Local policy it needs a ready pod on this node, and has none",
                    "run a pod on each node that takes its traffic, or use the Cluster policy");
        }
    }

    private List<String> names(Explanation.Path path, Predicate<EndpointVerdicts.LeftOut> which) {
        return path.leftOut().stream()
                .filter(which)
                .map(out -> service.podAt(out.address()).orElse(out.address()))
                .distinct()
                .sorted()
                .toList();
    }

    private static String listed(List<String> names) {
        return names.stream().limit(MOST_NAMED).collect(joining(", "))
                + (names.size() > MOST_NAMED ? " and " + (names.size() - MOST_NAMED) + " more" : "");
    }
}

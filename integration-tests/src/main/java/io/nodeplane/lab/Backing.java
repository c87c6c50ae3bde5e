package io.nodeplane.lab;

import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointBuilder;

/** A pod as an endpoint of a Service. Hints are empty for none. */
public record Backing(Host pod, boolean ready, boolean serving, boolean terminating, String zoneHint, String nodeHint) {
    public static Backing ready(Host pod) {
        return new Backing(pod, true, true, false, "", "");
    }

    public static Backing unready(Host pod) {
        return new Backing(pod, false, false, false, "", "");
    }

    public static Backing terminating(Host pod) {
        return new Backing(pod, false, true, true, "", "");
    }

    public static Backing hinted(Host pod, String zone, String node) {
        return new Backing(pod, true, true, false, zone, node);
    }

    Endpoint toApi(boolean v6) {
        EndpointBuilder endpoint = new EndpointBuilder()
                .withAddresses(v6 ? pod.v6() : pod.v4())
                .withNodeName(pod.nodeName())
                .withNewConditions(ready, serving, terminating);
        if (!zoneHint.isEmpty()) {
            endpoint.editOrNewHints().addNewForZone(zoneHint).endHints();
        }
        if (!nodeHint.isEmpty()) {
            endpoint.editOrNewHints().addNewForNode(nodeHint).endHints();
        }
        return endpoint.build();
    }
}

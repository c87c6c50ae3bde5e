package io.nodeplane.lab;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.function.Consumer;

/** The API objects of one test: a fresh Node, and Services that are deleted at the end. */
public final class Cluster implements AutoCloseable {
    public static final String ZONE = "zone-a";

    private final KubernetesClient api;
    private int services;

    public Cluster(ControlPlane plane, Host node) {
        api = plane.admin();
        api.nodes().withName(Network.NODE_NAME).delete();
        api.resource(new NodeBuilder()
                        .withNewMetadata()
                        .withName(Network.NODE_NAME)
                        .addToLabels("topology.kubernetes.io/zone", ZONE)
                        .endMetadata()
                        .withNewSpec()
                        .withPodCIDRs("10.244.1.0/24", "fd00:244:1::/48")
                        .endSpec()
                        .withNewStatus()
                        .addNewAddress(node.v4(), "InternalIP")
                        .addNewAddress(node.v6(), "InternalIP")
                        .endStatus()
                        .build())
                .create();
    }

    public KubernetesClient api() {
        return api;
    }

    public LabService service(String name) {
        return new LabService(api, name, ++services);
    }

    public void editNode(Consumer<Node> change) {
        Node node = api.nodes().withName(Network.NODE_NAME).get();
        change.accept(node);
        node.setMetadata(api.resource(node).update().getMetadata());
        api.resource(node).updateStatus();
    }

    @Override
    public void close() {
        api.services()
                .inNamespace(LabService.NAMESPACE)
                .withLabel(LabService.LABEL)
                .delete();
        api.discovery()
                .v1()
                .endpointSlices()
                .inNamespace(LabService.NAMESPACE)
                .withLabel(LabService.LABEL)
                .delete();
        api.events().v1().events().inNamespace(LabService.NAMESPACE).delete();
        api.close();
    }
}

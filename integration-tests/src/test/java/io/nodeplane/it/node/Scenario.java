package io.nodeplane.it.node;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.cri.proto.Csi;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Kubectl;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.Machine;
import io.nodeplane.lab.node.NodeCluster;
import io.nodeplane.lab.node.Rack;
import io.nodeplane.lab.node.TestCsiDriver;
import java.util.ArrayList;
import java.util.List;

/** One test's part of the site: a namespace of its own, and the node that its pods go to. */
final class Scenario implements AutoCloseable {
    private final Site site;
    private final String namespace;
    private final List<LabNode> ownNodes = new ArrayList<>();
    private boolean namespaceExists;
    private LabNode node;

    Scenario(Site site) {
        this.site = site;
        namespace = site.nextNamespace();
    }

    Variant variant() {
        return site.variant;
    }

    boolean onRealKubelet() {
        return site.variant.upstream();
    }

    Rack rack() {
        return site.rack;
    }

    NodeCluster cluster() {
        return site.cluster();
    }

    KubernetesClient api() {
        return cluster().api();
    }

    String namespace() {
        if (!namespaceExists) {
            site.recorder(); // It must be watching before the first pod exists.
            api().resource(new NamespaceBuilder()
                            .withNewMetadata()
                            .withName(namespace)
                            .endMetadata()
                            .build())
                    .create();
            namespaceExists = true;
            cluster().awaitNamespace(namespace);
        }
        return namespace;
    }

    Kubectl kubectl() {
        return cluster().kubectl().in(namespace());
    }

    /** The scenario's newest node of its own, or else the one that all share. */
    LabNode node() {
        if (node == null) {
            node = site.sharedNode();
        }
        return node;
    }

    Machine machine() {
        return node().machine();
    }

    /** A node for this scenario alone, whose agent has not started. */
    LabNode bootNode() {
        return own(rack().boot(variant()));
    }

    /** A Ready node for this scenario alone, with these fields in its configuration. */
    LabNode joinNode(String config) {
        bootNode().agent().configure(config);
        cluster().join(node);
        return node;
    }

    /** Makes a node that has just booted the scenario's own. */
    LabNode own(LabNode booted) {
        ownNodes.add(Site.reserved(booted));
        node = booted;
        return booted;
    }

    /** The Node object as it is now. */
    Node nodeObject() {
        return api().nodes().withName(node().name()).get();
    }

    /** A CSI driver of the scenario's own, with these fields in its CSIDriver. It has not registered yet. */
    TestCsiDriver csiDriver(String fields, Csi.Capabilities.Type... capabilities) {
        TestCsiDriver driver = new TestCsiDriver(namespace() + ".lab.test", machine(), api(), capabilities);
        apply(driver.object(fields));
        return driver;
    }

    /** Creates a pod from the YAML of its spec, with the label {@code app: NAME}. */
    LabPod pod(String name, String spec) {
        Pod pod = Manifests.pod(namespace(), name, spec);
        Manifests.pin(pod.getSpec(), node());
        api().resource(pod).create();
        return podNamed(name);
    }

    /** Creates a static pod, and returns its mirror. */
    LabPod staticPod(String name, String spec) {
        Manifests.writeStatic(node(), Manifests.pod(namespace(), name, spec));
        return podNamed(name + "-" + node().name());
    }

    /** Creates or replaces objects. */
    void apply(String yaml) {
        for (HasMetadata object : Manifests.objects(yaml, node())) {
            api().resource(object).inNamespace(namespace()).createOr(existing -> existing.update());
        }
    }

    LabPod podNamed(String name) {
        return new LabPod(site.recorder(), api(), kubectl(), name);
    }

    /** Those that exist now with the label {@code app: APP}. */
    List<LabPod> podsOf(String app) {
        return site.recorder().podsIn(namespace).stream()
                .filter(pod -> app.equals(pod.getMetadata().getLabels().get("app")))
                .map(pod -> podNamed(pod.getMetadata().getName()))
                .toList();
    }

    /** Creates a Service on port 80 for the pods of an app, and returns its cluster IP. */
    String expose(String app) {
        apply("""
                apiVersion: v1
                kind: Service
                metadata: {name: %1$s}
                spec: {selector: {app: %1$s}, ports: [{name: http, port: 80, targetPort: 8080}]}
                """.formatted(app));
        return api().services()
                .inNamespace(namespace)
                .withName(app)
                .get()
                .getSpec()
                .getClusterIP();
    }

    /** What helps to understand a failure: the pods' status, the Events, and the end of the agent's log. */
    String evidence() {
        StringBuilder text = new StringBuilder();
        if (namespaceExists) {
            site.recorder().podsIn(namespace).stream()
                    .limit(6)
                    .forEach(pod -> text.append("Pod %s/%s: %s%n"
                            .formatted(namespace, pod.getMetadata().getName(), Documents.json(pod.getStatus()))));
            site.recorder().eventsIn(namespace).reversed().stream()
                    .limit(30)
                    .toList()
                    .reversed()
                    .forEach(event -> text.append("Event about %s: %s%n"
                            .formatted(event.getInvolvedObject().getName(), LabPod.describe(event))));
        }
        if (node != null) {
            text.append("The end of the log of %s's agent:%n%s%n"
                    .formatted(node.name(), node.agent().endOfLog()));
        }
        return text.toString();
    }

    /** Deletes what runs. Deleting the namespace would cost the controllers far more. */
    @Override
    public void close() {
        ownNodes.forEach(LabNode::close);
        if (namespaceExists) {
            api().apps().deployments().inNamespace(namespace).delete();
            api().apps().daemonSets().inNamespace(namespace).delete();
            api().batch().v1().jobs().inNamespace(namespace).delete();
            api().pods().inNamespace(namespace).delete();
        }
    }

    /** False in a run on the real kubelet. It guards the last checks of a scenario, where nodeplane does more. */
    boolean runsNodeplane() {
        return Shell.variable("LAB_PROXY").equals("nodeplane");
    }
}

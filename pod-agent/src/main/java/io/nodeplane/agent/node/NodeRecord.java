package io.nodeplane.agent.node;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSpec;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.nodeplane.agent.api.Api;
import io.nodeplane.agent.api.Watch;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.Machine;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registers the Node, or adopts the one that is there, and keeps the newest copy of it. */
public final class NodeRecord {
    private static final Logger log = LoggerFactory.getLogger(NodeRecord.class);
    private static final String ATTACH_ANNOTATION = "volumes.kubernetes.io/controller-managed-attach-detach";

    private final AgentSettings.Identity identity;
    private final Optional<Api> api;
    private final Optional<Watch<Node>> watch;
    private volatile Optional<Node> lastRead = Optional.empty();
    private boolean registered;

    /** The listener must not block. */
    public NodeRecord(AgentSettings.Identity identity, Optional<Api> api, Runnable onChange) {
        this.identity = identity;
        this.api = api;
        this.watch = api.map(server -> new Watch<>(
                server, new Watch.Query<>(Node.class, "", "metadata.name", identity.name(), onChange), node -> node));
    }

    public void start() {
        watch.ifPresent(Watch::start);
    }

    public boolean isListed() {
        return watch.filter(Watch::isListed).isPresent();
    }

    /** Empty while the API has no such Node, or has not said. */
    public Optional<Node> known() {
        Optional<Node> watched = watch.flatMap(each -> each.values().stream().findFirst());
        return watched.map(
                node -> lastRead.filter(read -> Api.isNewer(read, node)).orElse(node));
    }

    /** As it would be registered. */
    public Node planned() {
        Node node = new Node();
        node.setMetadata(new ObjectMeta());
        node.getMetadata().setName(identity.name());
        node.getMetadata().getLabels().putAll(standardLabels());
        node.getMetadata().getLabels().putAll(identity.labels());
        node.getMetadata().getAnnotations().put(ATTACH_ANNOTATION, "true");
        node.setSpec(new NodeSpec());
        node.getSpec().setTaints(identity.taints());
        node.getSpec().setProviderID(identity.providerId().isEmpty() ? null : identity.providerId());
        return node;
    }

    public Node read() throws IOException, InterruptedException {
        return remember(api.orElseThrow().get(path(), Node.class));
    }

    /** Only once in the life of the process, so a Node that an operator deletes stays deleted. */
    void register(NodeStatus status) throws IOException, InterruptedException {
        if (registered || !identity.register()) {
            return;
        }
        Api server = api.orElseThrow();
        Optional<Node> existing = server.find(path(), Node.class);
        if (existing.isEmpty()) {
            Node node = planned();
            node.setStatus(status);
            remember(server.post("/api/v1/nodes", node, Node.class));
            log.info("Registered the Node {}", identity.name());
        } else {
            adopt(server, existing.get());
        }
        registered = true;
    }

    void writeStatus(Node current, NodeStatus status) throws IOException, InterruptedException {
        Node update =
                new Node(current.getApiVersion(), current.getKind(), current.getMetadata(), current.getSpec(), status);
        remember(api.orElseThrow().put(path() + "/status", update, Node.class));
    }

    /** Its other labels and its taints may have been changed on purpose since. */
    private void adopt(Api server, Node node) throws IOException, InterruptedException {
        ObjectMeta metadata = node.getMetadata();
        Map<String, String> labels = new HashMap<>(standardLabels());
        labels.replaceAll((key, value) -> identity.labels().getOrDefault(key, value));
        if (!metadata.getLabels().entrySet().containsAll(labels.entrySet())
                || !metadata.getAnnotations().containsKey(ATTACH_ANNOTATION)) {
            metadata.getLabels().putAll(labels);
            metadata.getAnnotations().put(ATTACH_ANNOTATION, "true");
            server.put(path(), node, Node.class);
        }
    }

    private Map<String, String> standardLabels() {
        return Map.of(
                "kubernetes.io/hostname", identity.name(),
                "kubernetes.io/os", "linux",
                "kubernetes.io/arch", Machine.architecture(),
                "beta.kubernetes.io/os", "linux",
                "beta.kubernetes.io/arch", Machine.architecture());
    }

    private Node remember(Node node) {
        node.getMetadata().setManagedFields(List.of());
        lastRead = Optional.of(node);
        return node;
    }

    private String path() {
        return Api.path("/api/v1/nodes/%s", identity.name());
    }
}

package io.nodeplane.agent.node;

import static java.util.Objects.requireNonNullElseGet;
import static java.util.stream.Collectors.joining;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSpec;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Taint;
import io.netty.util.NetUtil;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.api.WatchByNode;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.Machine;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.informer.Resource;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Registers the Node, or adopts the one that is there, and keeps the newest copy of it. */
public final class NodeRegistration {
    private static final Logger log = LoggerFactory.getLogger(NodeRegistration.class);
    private static final String ATTACH_ANNOTATION = "volumes.kubernetes.io/controller-managed-attach-detach";
    private static final String PROVIDED_IP_ANNOTATION = "alpha.kubernetes.io/provided-node-ip";
    private static final String UNINITIALIZED_TAINT = "node.cloudprovider.kubernetes.io/uninitialized";

    /** Of {@code --node-labels}, these are set again at each start. */
    private static final Pattern WELL_KNOWN_LABEL = Pattern.compile(
            "((beta|node)\\.)?kubernetes\\.io/(hostname|os|arch|instance-type)|(topology|failure-domain\\.beta)\\.kubernetes\\.io/(zone|region)");

    /** The label and the taint of a virtual Node. The value is the provider's name. */
    public static final String PROVIDER_KEY = "nodeplane.io/provider";

    private final String name;
    private final AgentSettings.Identity identity;

    /** The provider's name, if the Node is virtual. */
    private final Optional<String> virtual;

    /** Whether no agent or kubelet has run on this disk before. */
    private final boolean newDisk;

    private final Optional<ApiClient> api;
    private final Optional<WatchByNode<Node>> watch;
    private volatile boolean confirmed;
    private volatile Optional<Node> lastRead = Optional.empty();
    private boolean registered;

    /** The watch is that of {@link #watch}, and is present if the API is. */
    public NodeRegistration(
            String name, AgentSettings settings, Optional<ApiClient> api, Optional<WatchByNode<Node>> watch) {
        this.name = name;
        this.identity = settings.node();
        this.virtual = Optional.of(settings.provider())
                .filter(provider -> !provider.replacesTheKubelet())
                .map(AgentSettings.Provider::name);
        this.newDisk = virtual.isEmpty() && !Files.exists(settings.folders().pods());
        this.api = api;
        this.watch = watch;
    }

    /** The watch that the Nodes of one process share. */
    public static WatchByNode<Node> watch(ApiClient api, List<String> nodes, Consumer<String> onChange) {
        return new WatchByNode<>(
                api,
                Resource.at("/api/v1/nodes"),
                "metadata.name",
                nodes,
                Requests.codec(Node.class, node -> node),
                onChange);
    }

    public String name() {
        return name;
    }

    /** Whether the Node's pods are ours to run. A virtual Node must have been seen, as the name may be a real machine's. */
    public boolean mayRunPods() {
        return watch.filter(WatchByNode::isListed).isPresent()
                && (virtual.isEmpty() || confirmed || known().isPresent());
    }

    /** Empty while the API has no such Node, or has not said. */
    public Optional<Node> known() {
        Optional<Node> watched =
                watch.flatMap(each -> each.of(name).stream().findFirst()).filter(this::isOurs);
        return watched.map(
                node -> lastRead.filter(read -> Requests.isNewer(read, node)).orElse(node));
    }

    /** The Node as last seen, or as it would be registered. */
    public Node current() {
        return known().orElseGet(this::planned);
    }

    /** The Node as the API server has it now, or {@link #current} if the server does not say. */
    public Node fresh() throws InterruptedException {
        try {
            return read();
        } catch (IOException _) {
            return current();
        }
    }

    /** Changes the labels or annotations of the Node as it is now, and returns the result. */
    public Node edit(Consumer<ObjectMeta> change) throws IOException, InterruptedException {
        return edit(read(), change);
    }

    /** The Node as the agent would register it. */
    private Node planned() {
        Node node = new Node();
        node.setMetadata(new ObjectMeta());
        node.getMetadata().setName(name);
        node.getMetadata().getLabels().putAll(standardLabels());
        node.getMetadata().getLabels().putAll(identity.labels());
        annotate(node.getMetadata());
        node.setSpec(new NodeSpec());
        node.getSpec().getTaints().addAll(identity.taints());
        virtual.ifPresent(provider -> {
            node.getMetadata().getLabels().put(PROVIDER_KEY, provider);
            node.getMetadata().getLabels().put("node.kubernetes.io/exclude-from-external-load-balancers", "");
            node.getSpec().getTaints().add(new Taint("NoSchedule", PROVIDER_KEY, null, provider));
        });
        if (identity.externalCloudProvider()) {
            node.getSpec().getTaints().add(new Taint("NoSchedule", UNINITIALIZED_TAINT, null, "true"));
        }
        node.getSpec().setProviderID(identity.providerId().isEmpty() ? null : identity.providerId());
        return node;
    }

    Node read() throws IOException, InterruptedException {
        return remember(api.orElseThrow().get(path(), Node.class));
    }

    /** Registers only once in the life of the process, so a Node that an operator deletes stays deleted. */
    void register(NodeStatus status) throws IOException, InterruptedException {
        if (registered || !identity.register()) {
            return;
        }
        ApiClient server = api.orElseThrow();
        Optional<Node> existing = server.find(path(), Node.class);
        if (existing.isEmpty()) {
            Node node = planned();
            node.setStatus(status);
            remember(server.post("/api/v1/nodes", node, Node.class));
            log.info("Registered the Node {}", name);
        } else {
            adopt(newDisk ? withoutExtendedResources(existing.get()) : remember(existing.get()));
        }
        registered = true;
    }

    void writeStatus(Node current, NodeStatus status) throws IOException, InterruptedException {
        replace(current, path() + "/status", "status", status);
    }

    /** Restores the OS and architecture labels, which pods are scheduled by, and returns the updated Node. */
    Node keepPlatformLabels(Node node) throws IOException, InterruptedException {
        Map<String, String> platform = new HashMap<>(planned().getMetadata().getLabels());
        platform.keySet().retainAll(Set.of("kubernetes.io/os", "kubernetes.io/arch"));
        return edit(node, metadata -> metadata.getLabels().putAll(platform));
    }

    /**
     * Sets only the well-known labels on an existing Node. Other labels and taints may have been changed on purpose.
     */
    private void adopt(Node node) throws IOException, InterruptedException {
        Map<String, String> labels = new HashMap<>(planned().getMetadata().getLabels());
        labels.keySet().removeIf(key -> !WELL_KNOWN_LABEL.matcher(key).matches());

        edit(node, metadata -> {
            metadata.getLabels().putAll(labels);

            annotate(metadata);
        });
    }

    /** On a machine that was installed afresh, nothing tells the device plugins' resources from counters, until they register. */
    private Node withoutExtendedResources(Node node) throws IOException, InterruptedException {
        NodeStatus status = Json.copy(requireNonNullElseGet(node.getStatus(), NodeStatus::new), NodeStatus.class);
        Stream.of(status.getCapacity(), status.getAllocatable())
                .forEach(amounts -> amounts.replaceAll(
                        (resource, amount) -> ResourceList.isExtended(resource) ? new Quantity("0") : amount));
        return status.equals(node.getStatus()) ? node : replace(node, path() + "/status", "status", status);
    }

    private void annotate(ObjectMeta metadata) {
        metadata.getAnnotations().put(ATTACH_ANNOTATION, "true");
        // This annotation tells the cloud's controller which of the machine's addresses are the Node's.
        String given = identity.ips().stream()
                .filter(ip -> identity.externalCloudProvider() && !ip.isAnyLocalAddress())
                .map(NetUtil::toAddressString)
                .collect(joining(","));
        metadata.getAnnotations().compute(PROVIDED_IP_ANNOTATION, (_, _) -> given.isEmpty() ? null : given);
    }

    private Node edit(Node node, Consumer<ObjectMeta> change) throws IOException, InterruptedException {
        ObjectMeta metadata = Json.copy(node.getMetadata(), ObjectMeta.class);
        change.accept(metadata);
        if (metadata.equals(node.getMetadata())) {
            return node;
        }
        return replace(node, path(), "metadata", metadata);
    }

    /**
     * Replaces one field. Sending the whole Node could undo a controller's change to the taints, and would be refused.
     */
    private Node replace(Node node, String path, String field, Object value) throws IOException, InterruptedException {
        return remember(api.orElseThrow()
                .replaceField(path, node.getMetadata().getResourceVersion(), field, value, Node.class));
    }

    private Map<String, String> standardLabels() {
        return Map.of(
                "kubernetes.io/hostname",
                name,
                "kubernetes.io/os",
                "linux",
                "kubernetes.io/arch",
                Machine.architecture(),
                "beta.kubernetes.io/os",
                "linux",
                "beta.kubernetes.io/arch",
                Machine.architecture());
    }

    private boolean isOurs(Node node) {
        if (!confirmed
                && virtual.stream()
                        .allMatch(provider ->
                                provider.equals(node.getMetadata().getLabels().get(PROVIDER_KEY)))) {
            confirmed = true;
        }
        return confirmed;
    }

    private Node remember(Node node) throws IOException {
        if (!isOurs(node)) {
            throw new IOException("there is a Node " + name + " already, without the label " + PROVIDER_KEY + "="
                    + virtual.orElse("") + "; it may be a real machine, so choose another name");
        }
        node.getMetadata().setManagedFields(List.of());
        lastRead = Optional.of(node);
        return node;
    }

    private String path() {
        return ApiClient.path("/api/v1/nodes/%s", name);
    }
}

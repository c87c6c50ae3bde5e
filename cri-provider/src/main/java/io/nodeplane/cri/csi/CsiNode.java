package io.nodeplane.cri.csi;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.api.model.storage.CSINodeDriver;
import io.fabric8.kubernetes.api.model.storage.CSINodeSpec;
import io.fabric8.kubernetes.api.model.storage.VolumeNodeResources;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.proto.Csi;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/**
 * Tells the control plane of the node's drivers: in the CSINode, in an annotation, and as topology labels.
 *
 * <p>A driver that has not registered since the start keeps its entries, so that a restart withdraws nothing.
 */
final class CsiNode {
    private static final String CSI_NODES = "/apis/storage.k8s.io/v1/csinodes";
    private static final String NODE_IDS = "csi.volume.kubernetes.io/nodeid";

    private final Optional<ApiClient> api;
    private final NodeRegistration node;
    private final Loop loop = new Loop("record the CSI drivers in the API", this::write);

    /** Empty for a driver that has deregistered. */
    private final Map<String, Optional<Csi.NodeInfo>> drivers = new ConcurrentHashMap<>();

    CsiNode(Optional<ApiClient> api, NodeRegistration node) {
        this.api = api;
        this.node = node;
    }

    void start() {
        api.ifPresent(_ -> loop.start());
    }

    void requireCompatible(Csi.NodeInfo info) throws IOException {
        if (info.getNodeId().isEmpty()) {
            throw new IOException("the CSI driver gives no node ID");
        }
        Map<String, String> labels = node.current().getMetadata().getLabels();
        for (Map.Entry<String, String> segment :
                info.getTopology().getSegmentsMap().entrySet()) {
            String label = labels.getOrDefault(segment.getKey(), segment.getValue());
            if (!label.equals(segment.getValue())) {
                throw new IOException(
                        "detected topology value collision: the driver reports %s, but the Node's label is %s"
                                .formatted(segment, label));
            }
        }
    }

    void announce(String driver, Optional<Csi.NodeInfo> info) {
        drivers.put(driver, info);
        loop.wake();
    }

    /** One driver's refused labels must not keep the others out. */
    private Duration write() throws IOException, InterruptedException {
        Optional<IOException> failure = Optional.empty();
        for (Map.Entry<String, Optional<Csi.NodeInfo>> driver : new TreeMap<>(drivers).entrySet()) {
            try {
                write(driver.getKey(), driver.getValue());
                drivers.remove(driver.getKey(), driver.getValue());
            } catch (IOException e) {
                failure = Optional.of(e);
            }
        }
        if (failure.isPresent()) {
            throw failure.get();
        }
        return Loop.WHEN_WOKEN;
    }

    private void write(String driver, Optional<Csi.NodeInfo> info) throws IOException, InterruptedException {
        ObjectMeta owner =
                node.edit(metadata -> describeIn(metadata, driver, info)).getMetadata();
        ApiClient server = api.orElseThrow();
        String path = CSI_NODES + ApiClient.path("/%s", owner.getName());
        Optional<CSINode> stored = server.find(path, CSINode.class);
        CSINode current = stored.isPresent() ? stored.get() : server.post(CSI_NODES, emptyFor(owner), CSINode.class);
        Optional<CSINodeDriver> wanted = info.map(known -> entryOf(driver, known));
        if (wanted.filter(entriesOf(current)::contains).isPresent()) {
            return;
        }
        // An entry cannot be changed, only removed and added.
        if (replace(current, driver, Optional.empty())) {
            current = server.put(path, current, CSINode.class);
        }
        if (replace(current, driver, wanted)) {
            server.put(path, current, CSINode.class);
        }
    }

    /** The API server sends an empty list of topology keys as null. */
    private static List<CSINodeDriver> entriesOf(CSINode object) {
        List<CSINodeDriver> entries = requireNonNullElse(object.getSpec().getDrivers(), List.of());
        entries.forEach(entry -> entry.setTopologyKeys(requireNonNullElse(entry.getTopologyKeys(), List.of())));
        return entries;
    }

    private static boolean replace(CSINode object, String driver, Optional<CSINodeDriver> entry) {
        List<CSINodeDriver> before = entriesOf(object);
        List<CSINodeDriver> after = Stream.concat(
                        before.stream().filter(other -> !other.getName().equals(driver)), entry.stream())
                .toList();
        object.getSpec().setDrivers(after);
        return !after.equals(before);
    }

    private static void describeIn(ObjectMeta node, String driver, Optional<Csi.NodeInfo> info) {
        ObjectNode ids = nodeIdsIn(node);
        info.ifPresentOrElse(known -> ids.put(driver, known.getNodeId()), () -> ids.remove(driver));
        node.getAnnotations().compute(NODE_IDS, (_, _) -> ids.isEmpty() ? null : Json.write(ids));
        info.ifPresent(known -> node.getLabels().putAll(known.getTopology().getSegmentsMap()));
    }

    private static ObjectNode nodeIdsIn(ObjectMeta node) {
        try {
            return Json.read(node.getAnnotations().getOrDefault(NODE_IDS, "{}"), ObjectNode.class);
        } catch (IOException _) {
            return Json.MAPPER.createObjectNode(); // Nobody else could read it either.
        }
    }

    private static CSINodeDriver entryOf(String driver, Csi.NodeInfo info) {
        CSINodeDriver entry = new CSINodeDriver();
        entry.setName(driver);
        entry.setNodeID(info.getNodeId());
        entry.setTopologyKeys(
                info.getTopology().getSegmentsMap().keySet().stream().sorted().toList());
        if (info.getMaxVolumes() > 0) {
            entry.setAllocatable(new VolumeNodeResources((int) Math.min(info.getMaxVolumes(), Integer.MAX_VALUE)));
        }
        return entry;
    }

    private static CSINode emptyFor(ObjectMeta node) {
        CSINode object = new CSINode();
        object.setMetadata(new ObjectMeta());
        object.getMetadata().setName(node.getName());
        object.getMetadata()
                .setOwnerReferences(
                        List.of(new OwnerReference("v1", null, null, "Node", node.getName(), node.getUid())));
        object.setSpec(new CSINodeSpec());
        return object;
    }
}

package io.nodeplane.agent.node;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.agent.json.Json;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/** What a kubelet advertised on this Node and the agent does not provide. Pods that need it would come here in vain. */
public final class KubeletLeftovers {
    static final String CSI_ANNOTATION = "csi.volume.kubernetes.io/nodeid";

    /** The kubelet keeps this file here whatever its root directory is. */
    private static final Path DEVICE_CHECKPOINT =
            Path.of("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint");

    private KubeletLeftovers() {}

    /** The extended resources that came from device plugins. The others are counters that someone keeps by hand. */
    public static Set<String> deviceResources() {
        try {
            JsonNode checkpoint = Json.read(KernelFiles.text(DEVICE_CHECKPOINT), JsonNode.class);
            return Set.copyOf(checkpoint.at("/Data/RegisteredDevices").propertyNames());
        } catch (IOException _) {
            return Set.of();
        }
    }

    /** Removes the CSI drivers from the CSINode. A returning kubelet lists each driver again when it registers. */
    static void withdrawCsiDrivers(ApiClient api, Node node) throws IOException, InterruptedException {
        if (!node.getMetadata().getAnnotations().containsKey(CSI_ANNOTATION)) {
            return;
        }
        String path = ApiClient.path(
                "/apis/storage.k8s.io/v1/csinodes/%s", node.getMetadata().getName());
        Optional<CSINode> drivers = api.find(path, CSINode.class);
        if (drivers.isPresent()) {
            drivers.get().getSpec().setDrivers(List.of());
            api.put(path, drivers.get(), CSINode.class);
        }
    }
}

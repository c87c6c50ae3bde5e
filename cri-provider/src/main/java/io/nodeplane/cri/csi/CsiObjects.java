package io.nodeplane.cri.csi;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretReference;
import io.fabric8.kubernetes.api.model.storage.CSIDriver;
import io.fabric8.kubernetes.api.model.storage.CSIDriverSpec;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.informer.ObjectCache;
import io.nodeplane.kube.informer.Resource;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Reads the API objects that CSI volumes depend on. */
final class CsiObjects {
    private static final Duration FIRST_LIST = Duration.ofSeconds(10);

    private final Optional<ApiClient> api;
    private final String nodeName;
    private final Optional<ObjectCache<CSIDriver>> drivers;

    CsiObjects(Optional<ApiClient> api, String nodeName) {
        this.api = api;
        this.nodeName = nodeName;
        this.drivers = api.map(server -> new ObjectCache<>(
                server,
                Resource.at("/apis/storage.k8s.io/v1/csidrivers"),
                Requests.codec(CSIDriver.class, driver -> driver),
                () -> {}));
    }

    void start() {
        drivers.ifPresent(ObjectCache::start);
    }

    String nodeName() {
        return nodeName;
    }

    ApiClient api() throws IOException {
        return api.orElseThrow(() -> new IOException("a CSI volume needs an API server"));
    }

    Optional<CSIDriverSpec> driver(String name) throws IOException, InterruptedException {
        var _ = api();
        drivers.orElseThrow().awaitListed(FIRST_LIST);
        return drivers.orElseThrow().values().stream()
                .filter(driver -> driver.getMetadata().getName().equals(name))
                .map(CSIDriver::getSpec)
                .findFirst();
    }

    /** What the driver's controller has said when it attached the volume. */
    Map<String, String> publishContext(VolumeId id) throws IOException, InterruptedException {
        String name = id.attachmentTo(nodeName);
        VolumeAttachment attachment =
                api().get(ApiClient.path("/apis/storage.k8s.io/v1/volumeattachments/%s", name), VolumeAttachment.class);
        if (attachment.getMetadata().getDeletionTimestamp() != null) {
            throw new IOException("the VolumeAttachment " + name + " is being deleted");
        }
        if (attachment.getStatus() == null
                || !Boolean.TRUE.equals(attachment.getStatus().getAttached())) {
            throw new IOException("the VolumeAttachment " + name + " is not attached");
        }
        return attachment.getStatus().getAttachmentMetadata();
    }

    /** Empty if there is no reference. */
    Map<String, String> secret(@Nullable SecretReference reference) throws IOException, InterruptedException {
        Map<String, String> values = new TreeMap<>();
        if (reference != null) {
            api().get(
                            ApiClient.path(
                                    "/api/v1/namespaces/%s/secrets/%s", reference.getNamespace(), reference.getName()),
                            Secret.class)
                    .getData()
                    .forEach((key, base64) -> values.put(
                            key, new String(Base64.getDecoder().decode(requireNonNullElse(base64, "")), UTF_8)));
        }
        return values;
    }
}

package io.nodeplane.cri.csi;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ServiceAccountTokenProjection;
import io.fabric8.kubernetes.api.model.storage.TokenRequest;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.projection.TokenCache;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.time.Times;
import io.nodeplane.cri.proto.Csi;
import io.nodeplane.cri.proto.Csi.Capabilities;
import io.nodeplane.cri.volume.FsGroup;
import io.nodeplane.cri.volume.MountedVolume;
import io.nodeplane.cri.volume.VolumePlugin;
import io.nodeplane.cri.volume.VolumeSpec;
import io.nodeplane.cri.volume.VolumeUsage;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Takes one pod's volume through attachment, staging and publishing, and then keeps it published and at its size. */
final class CsiMounter implements VolumePlugin.Mounter {
    private record Token(String token, String expirationTimestamp) {}

    private final CsiPlugin.Parts parts;
    private final CsiVolume volume;
    private final VolumeId id;
    private final NodePod pod;
    private final SharedVolume shared;
    private final Staging staging;
    private final Publication publication;
    private final TokenCache tokens;
    private final Optional<NodeExpansion> expansion;
    private Map<String, String> publishContext = Map.of();
    private boolean justPublished;

    CsiMounter(CsiPlugin.Parts parts, CsiVolume volume, SharedVolume shared) throws IOException {
        VolumeSpec spec = volume.spec();
        CsiFolders folders = parts.folders();
        this.parts = parts;
        this.volume = volume;
        this.id = volume.id();
        this.pod = spec.pod();
        this.shared = shared;
        this.staging = spec.isBlock() ? folders.blockStaging(spec.name()) : folders.fileSystemStaging(id);
        this.publication =
                spec.isBlock() ? folders.block(pod.uid(), spec.name()) : folders.fileSystem(pod.uid(), spec.name());
        ApiClient api = parts.objects().api();
        this.tokens = new TokenCache(Optional.of(api), parts.clock());
        this.expansion = spec.claim()
                .filter(_ -> !volume.isReadOnly())
                .map(claim -> new NodeExpansion(api, claim, parts.events().about(spec.pod()), this::expand));
    }

    @Override
    public MountedVolume setUp() throws IOException, InterruptedException {
        if (volume.needsAttaching()) {
            parts.inUse().awaitAttached(id.uniqueName());
            publishContext = parts.objects().publishContext(id);
        }
        CsiDriver driver = driver();
        if (!volume.isInline()) {
            stage(driver);
        }
        boolean wasPublished = Mounts.at(publication.target()).isPresent();
        Csi.PublishRequest request = publishRequest(driver);
        shared.use(() ->
                CsiCalls.recorded(publication.record(data()), () -> driver.publish(request), publication::remove));
        justPublished = true;
        if (volume.takesFsGroup() && !driver.can(Capabilities.Type.VOLUME_MOUNT_GROUP)) {
            FsGroup.applyToMounted(pod, publication.target(), wasPublished);
        }
        if (expansion.isPresent() && driver.can(Capabilities.Type.EXPAND_VOLUME)) {
            expansion.get().growIfDue(volume.spec().claim().orElseThrow());
        }
        return publication instanceof Publication.Block block
                ? block.mapping().map(block.target(), volume.isReadOnly())
                : MountedVolume.at(publication.target(), volume.isReadOnly());
    }

    @Override
    public Duration resync(NodePod current) throws IOException, InterruptedException {
        if (!justPublished && volume.needsRepublishing()) {
            CsiDriver driver = driver();
            Csi.PublishRequest request = publishRequest(driver);
            shared.use(() -> driver.publish(request));
        }
        if (!justPublished && expansion.isPresent() && driver().can(Capabilities.Type.EXPAND_VOLUME)) {
            expansion.get().growIfDue();
        }
        justPublished = false;
        return parts.syncPeriod();
    }

    @Override
    public Optional<VolumeUsage> measure() throws IOException, InterruptedException {
        CsiDriver driver = driver();
        return driver.can(Capabilities.Type.GET_VOLUME_STATS)
                ? Optional.of(driver.measure(id, publication.target()))
                : Optional.empty();
    }

    /** The record is written for a driver that does not stage too, as the kubelet expects one. */
    private void stage(CsiDriver driver) throws IOException, InterruptedException {
        VolumeData data = volume.spec().isBlock() ? data() : VolumeData.of(id);
        if (!driver.can(Capabilities.Type.STAGE_UNSTAGE_VOLUME)) {
            shared.stage(staging, data, () -> {});
            return;
        }
        Csi.StageRequest request = Csi.StageRequest.newBuilder()
                .setVolumeId(id.handle())
                .putAllPublishContext(publishContext)
                .setStagingPath(staging.path().toString())
                .setCapability(capabilityFor(driver))
                .putAllSecrets(parts.objects().secret(volume.source().getNodeStageSecretRef()))
                .putAllVolumeContext(volume.source().getVolumeAttributes())
                .build();
        shared.stage(staging, data, () -> driver.stage(request));
    }

    private Csi.PublishRequest publishRequest(CsiDriver driver) throws IOException, InterruptedException {
        Optional<String> granted = tokens();
        return Csi.PublishRequest.newBuilder()
                .setVolumeId(id.handle())
                .putAllPublishContext(publishContext)
                .setStagingPath(stagingPathFor(driver))
                .setTargetPath(publication.target().toString())
                .setCapability(capabilityFor(driver))
                .setReadonly(volume.isReadOnly())
                .putAllSecrets(volume.secretsForPublishing(
                        parts.objects().secret(volume.source().getNodePublishSecretRef()), granted))
                .putAllVolumeContext(volume.contextForPublishing(granted))
                .build();
    }

    private void expand(long bytes) throws IOException, InterruptedException {
        CsiDriver driver = driver();
        Csi.ExpandRequest request = Csi.ExpandRequest.newBuilder()
                .setVolumeId(id.handle())
                .setVolumePath(publication.target().toString())
                .setRange(Csi.ExpandRequest.Range.newBuilder().setRequiredBytes(bytes))
                .setStagingPath(stagingPathFor(driver))
                .setCapability(volume.capability(driver.can(Capabilities.Type.SINGLE_NODE_MULTI_WRITER), false))
                .putAllSecrets(parts.objects().secret(volume.source().getNodeExpandSecretRef()))
                .build();
        shared.useAlone(() -> driver.expand(request));
    }

    /** The tokens that the driver asks for, as JSON by audience. */
    private Optional<String> tokens() throws IOException, InterruptedException {
        Map<String, Token> byAudience = new TreeMap<>();
        for (TokenRequest request : volume.tokenRequests()) {
            String audience = requireNonNullElse(request.getAudience(), "");
            ServiceAccountTokenProjection wish = new ServiceAccountTokenProjection();
            wish.setAudience(audience);
            wish.setExpirationSeconds(request.getExpirationSeconds());
            TokenCache.Token token = tokens.get(pod, wish);
            byAudience.put(audience, new Token(token.text(), Times.stamp(token.expiry())));
        }
        return byAudience.isEmpty() ? Optional.empty() : Optional.of(Json.write(byAudience));
    }

    private String stagingPathFor(CsiDriver driver) throws IOException, InterruptedException {
        return !volume.isInline() && driver.can(Capabilities.Type.STAGE_UNSTAGE_VOLUME)
                ? staging.path().toString()
                : "";
    }

    private Csi.VolumeCapability capabilityFor(CsiDriver driver) throws IOException, InterruptedException {
        return volume.capability(
                driver.can(Capabilities.Type.SINGLE_NODE_MULTI_WRITER),
                driver.can(Capabilities.Type.VOLUME_MOUNT_GROUP));
    }

    private VolumeData data() {
        return VolumeData.of(id, volume.spec().name(), parts.objects().nodeName(), volume.lifecycle());
    }

    private CsiDriver driver() throws IOException, InterruptedException {
        return parts.drivers().get(id.driver());
    }
}

package io.nodeplane.cri.csi;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.CSIPersistentVolumeSource;
import io.fabric8.kubernetes.api.model.CSIVolumeSource;
import io.fabric8.kubernetes.api.model.PersistentVolumeSpec;
import io.fabric8.kubernetes.api.model.SecretReference;
import io.fabric8.kubernetes.api.model.storage.CSIDriverSpec;
import io.fabric8.kubernetes.api.model.storage.TokenRequest;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.cri.proto.Csi;
import io.nodeplane.cri.volume.VolumeSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * What a pod, its volume and the CSIDriver object say, in the terms of a driver's requests.
 *
 * @param source for an inline volume, what a PersistentVolume would say of it
 * @param driver empty if there is no such object, which means the defaults
 */
record CsiVolume(VolumeSpec spec, CSIPersistentVolumeSource source, Optional<CSIDriverSpec> driver) {
    private static final String KEY = "csi.storage.k8s.io/";

    static CSIPersistentVolumeSource sourceOf(VolumeSpec spec) {
        return spec.persistent().map(PersistentVolumeSpec::getCsi).orElseGet(() -> {
            CSIVolumeSource inline = spec.volume().getCsi();
            CSIPersistentVolumeSource source = new CSIPersistentVolumeSource();
            source.setDriver(inline.getDriver());
            source.setVolumeHandle("csi-" + VolumeId.hash(spec.pod().uid() + spec.name()));
            source.setFsType(inline.getFsType());
            source.setVolumeAttributes(inline.getVolumeAttributes());
            if (inline.getNodePublishSecretRef() != null) {
                source.setNodePublishSecretRef(new SecretReference(
                        inline.getNodePublishSecretRef().getName(), spec.pod().namespace()));
            }
            return source;
        });
    }

    VolumeId id() {
        return new VolumeId(source.getDriver(), source.getVolumeHandle());
    }

    boolean isInline() {
        return spec.claim().isEmpty();
    }

    String lifecycle() {
        return isInline() ? "Ephemeral" : "Persistent";
    }

    boolean isReadOnly() {
        return isInline() ? Boolean.TRUE.equals(spec.volume().getCsi().getReadOnly()) : spec.isClaimedReadOnly();
    }

    boolean needsAttaching() {
        return !isInline() && driver.map(CSIDriverSpec::getAttachRequired).orElse(true);
    }

    boolean needsRepublishing() {
        return driver.map(CSIDriverSpec::getRequiresRepublish).orElse(false);
    }

    List<TokenRequest> tokenRequests() {
        return driver.map(CSIDriverSpec::getTokenRequests).orElse(List.of());
    }

    void requireSupportedLifecycle() throws IOException {
        List<String> modes = driver.map(CSIDriverSpec::getVolumeLifecycleModes).orElse(List.of("Persistent"));
        if (!modes.contains(lifecycle())) {
            throw new IOException("volume mode \"%s\" not supported by driver %s (only supports %s)"
                    .formatted(lifecycle(), source.getDriver(), modes));
        }
    }

    /** Whether the agent gives the files to the pod's fsGroup, where the driver does not. */
    boolean takesFsGroup() {
        boolean oneWriter = accessModes().stream().anyMatch(mode -> mode.startsWith("ReadWriteOnce"));
        return !isReadOnly()
                && !spec.isBlock()
                && switch (driver.map(CSIDriverSpec::getFsGroupPolicy).orElse("")) {
                    case "None" -> false;
                    case "File" -> true;
                    default -> !fsType().isEmpty() && oneWriter;
                };
    }

    /** The last two say what the driver can do. */
    Csi.VolumeCapability capability(boolean multiWriter, boolean mountGroup) {
        Csi.VolumeCapability.Mode mode = switch (accessModes().getFirst()) {
            case "ReadOnlyMany" -> Csi.VolumeCapability.Mode.MULTI_NODE_READER_ONLY;
            case "ReadWriteMany" -> Csi.VolumeCapability.Mode.MULTI_NODE_MULTI_WRITER;
            case "ReadWriteOncePod" ->
                multiWriter
                        ? Csi.VolumeCapability.Mode.SINGLE_NODE_SINGLE_WRITER
                        : Csi.VolumeCapability.Mode.SINGLE_NODE_WRITER;
            default ->
                multiWriter
                        ? Csi.VolumeCapability.Mode.SINGLE_NODE_MULTI_WRITER
                        : Csi.VolumeCapability.Mode.SINGLE_NODE_WRITER;
        };
        var capability = Csi.VolumeCapability.newBuilder()
                .setAccessMode(Csi.VolumeCapability.AccessMode.newBuilder().setMode(mode));
        if (spec.isBlock()) {
            return capability
                    .setBlock(Csi.VolumeCapability.Block.getDefaultInstance())
                    .build();
        }
        Long group = spec.pod().security().getFsGroup();
        return capability
                .setMount(Csi.VolumeCapability.Mount.newBuilder()
                        .setFsType(fsType())
                        .addAllFlags(spec.mountOptions())
                        .setGroup(mountGroup && group != null ? group.toString() : ""))
                .build();
    }

    /** The volume's attributes, with what the driver wants to know of the pod. */
    Map<String, String> contextForPublishing(Optional<String> tokens) {
        Map<String, String> context = new TreeMap<>(source.getVolumeAttributes());
        NodePod pod = spec.pod();
        if (driver.map(CSIDriverSpec::getPodInfoOnMount).orElse(false)) {
            context.put(KEY + "pod.name", pod.name());
            context.put(KEY + "pod.namespace", pod.namespace());
            context.put(KEY + "pod.uid", pod.uid());
            context.put(
                    KEY + "serviceAccount.name", requireNonNullElse(pod.spec().getServiceAccountName(), ""));
            context.put(KEY + "ephemeral", Boolean.toString(isInline()));
        }
        if (!wantsTokensAsSecret()) {
            tokens.ifPresent(json -> context.put(KEY + "serviceAccount.tokens", json));
        }
        return context;
    }

    Map<String, String> secretsForPublishing(Map<String, String> own, Optional<String> tokens) {
        Map<String, String> secrets = new TreeMap<>(own);
        if (wantsTokensAsSecret()) {
            tokens.ifPresent(json -> secrets.put(KEY + "serviceAccount.tokens", json));
        }
        return secrets;
    }

    private boolean wantsTokensAsSecret() {
        return driver.map(CSIDriverSpec::getServiceAccountTokenInSecrets).orElse(false);
    }

    private String fsType() {
        return requireNonNullElse(source.getFsType(), "");
    }

    private List<String> accessModes() {
        return spec.persistent().map(PersistentVolumeSpec::getAccessModes).orElse(List.of("ReadWriteOnce"));
    }
}

package io.nodeplane.cri.volume;

import io.fabric8.kubernetes.api.model.PersistentVolumeSpec;
import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.api.ConfigData;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** One of a pod's volumes, with all that a plugin needs to know of it. */
public record VolumeSpec(NodePod pod, Volume volume, Optional<Claim> claim, ConfigData configData) {
    /** The name of its folders: that of the PersistentVolume, if it has one. */
    public String name() {
        return claim.map(bound -> bound.volume().getMetadata().getName()).orElse(volume.getName());
    }

    public Optional<PersistentVolumeSpec> persistent() {
        return claim.map(bound -> bound.volume().getSpec());
    }

    public List<String> mountOptions() {
        return persistent().map(PersistentVolumeSpec::getMountOptions).orElse(List.of());
    }

    public boolean isBlock() {
        return persistent().filter(spec -> "Block".equals(spec.getVolumeMode())).isPresent();
    }

    /** Whether the claim is mounted read-only. A pod may name it twice, and the two then share one mount. */
    public boolean isClaimedReadOnly() {
        return claim.isPresent()
                && pod.mountedVolumes()
                        .filter(each -> Claim.nameBehind(pod, each).equals(claim.map(Claim::name)))
                        .allMatch(VolumeSpec::asksForReadOnly);
    }

    static boolean asksForReadOnly(Volume volume) {
        return volume.getPersistentVolumeClaim() != null
                && Boolean.TRUE.equals(volume.getPersistentVolumeClaim().getReadOnly());
    }

    void requireRightMode() throws IOException {
        for (PodContainer container :
                pod.regularContainers().filter(each -> each.mounts(volume)).toList()) {
            boolean asDevice = container.spec().getVolumeDevices().stream()
                    .anyMatch(device -> device.getName().equals(volume.getName()));
            if (asDevice != isBlock()) {
                throw new IOException("volume %s has volumeMode %s, but is specified in %s"
                        .formatted(
                                volume.getName(),
                                isBlock() ? "Block" : "Filesystem",
                                asDevice ? "volumeDevices" : "volumeMounts"));
            }
        }
    }
}

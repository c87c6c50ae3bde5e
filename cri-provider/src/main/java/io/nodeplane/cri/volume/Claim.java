package io.nodeplane.cri.volume;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimVolumeSource;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeNodeAffinity;
import io.nodeplane.agent.admission.NodeAffinities;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.util.Optional;

/** A PersistentVolumeClaim, and the PersistentVolume that it is bound to. */
public record Claim(PersistentVolumeClaim request, PersistentVolume volume) {
    /** The name of the claim behind a pod's volume, if it has one. */
    static Optional<String> nameBehind(NodePod pod, Volume volume) {
        return volume.getEphemeral() != null
                ? Optional.of(pod.name() + "-" + volume.getName())
                : Optional.ofNullable(volume.getPersistentVolumeClaim())
                        .map(PersistentVolumeClaimVolumeSource::getClaimName);
    }

    /** Throws unless the two are bound to each other. */
    public static Claim read(ApiClient api, String namespace, String name) throws IOException, InterruptedException {
        PersistentVolumeClaim request = api.get(pathOf(namespace, name), PersistentVolumeClaim.class);
        if (request.getStatus() == null || !"Bound".equals(request.getStatus().getPhase())) {
            throw new IOException("PVC " + name + " is not bound");
        }
        String volumeName = request.getSpec().getVolumeName();
        PersistentVolume volume =
                api.get(ApiClient.path("/api/v1/persistentvolumes/%s", volumeName), PersistentVolume.class);
        ObjectReference owner = volume.getSpec().getClaimRef();
        if (owner == null || !request.getMetadata().getUid().equals(owner.getUid())) {
            throw new IOException("PersistentVolume " + volumeName + " is not bound to PVC " + name);
        }
        return new Claim(request, volume);
    }

    public String name() {
        return request.getMetadata().getName();
    }

    public String path() {
        return pathOf(request.getMetadata().getNamespace(), name());
    }

    void requireUsableBy(NodePod pod, Volume source, Node node) throws IOException {
        if (source.getEphemeral() != null
                && request.getMetadata().getOwnerReferences().stream()
                        .noneMatch(owner -> pod.uid().equals(owner.getUid()))) {
            throw new IOException("PVC " + name() + " was not created for this pod");
        }
        VolumeNodeAffinity affinity = volume.getSpec().getNodeAffinity();
        if (affinity != null
                && affinity.getRequired() != null
                && !NodeAffinities.match(affinity.getRequired(), node.getMetadata())) {
            throw new IOException("NodeAffinity check failed: PersistentVolume "
                    + volume.getMetadata().getName() + " is on another node");
        }
    }

    private static String pathOf(String namespace, String name) {
        return ApiClient.path("/api/v1/namespaces/%s/persistentvolumeclaims/%s", namespace, name);
    }
}

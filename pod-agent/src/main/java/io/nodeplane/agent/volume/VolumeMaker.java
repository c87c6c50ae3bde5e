package io.nodeplane.agent.volume;

import io.fabric8.kubernetes.api.model.EmptyDirVolumeSource;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimVolumeSource;
import io.fabric8.kubernetes.api.model.PersistentVolumeSpec;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeNodeAffinity;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.admission.NodeAffinities;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Resources;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;

/** Prepares one volume. This is idempotent, so a restarted agent simply prepares it again. */
public record VolumeMaker(PodFolders folders, Optional<ApiClient> api, ResourceList allocatable, Supplier<Node> node) {
    private static final Set<String> CLAIMED_VOLUME_FIELDS = Set.of(
            "accessModes",
            "capacity",
            "claimRef",
            "hostPath",
            "local",
            "nodeAffinity",
            "persistentVolumeReclaimPolicy",
            "storageClassName",
            "volumeAttributesClassName",
            "volumeMode");

    /** Prepares a volume that is not projected. */
    MountedVolume prepare(NodePod pod, Volume volume) throws IOException, InterruptedException {
        if (volume.getHostPath() != null) {
            return new MountedVolume(HostPaths.check(volume.getHostPath()), false, false);
        }
        if (volume.getPersistentVolumeClaim() != null) {
            PersistentVolumeClaimVolumeSource claim = volume.getPersistentVolumeClaim();
            return claimed(pod, volume, claim.getClaimName(), Boolean.TRUE.equals(claim.getReadOnly()));
        }
        if (volume.getEphemeral() != null) {
            return claimed(pod, volume, pod.name() + "-" + volume.getName(), false);
        }
        return emptyDir(pod, volume);
    }

    AtomicFolder folderFor(NodePod pod, Volume volume, Projection projection) throws IOException {
        Path folder = folder(pod, projection.plugin(), volume);
        Directories.make(folder, 0777);
        if (projection.staysInMemory()) {
            Mounts.tmpfs(folder, memoryFor(pod));
        }
        AtomicFolder files = new AtomicFolder(folder, fsGroup(pod));
        if (!files.hasContent()) {
            own(pod, folder, true);
        }
        return files;
    }

    private MountedVolume emptyDir(NodePod pod, Volume volume) throws IOException {
        Path folder = folders.emptyDir(pod.uid(), volume.getName());
        Directories.make(folder, 0777);
        EmptyDirVolumeSource source = volume.getEmptyDir();
        if ("Memory".equals(source.getMedium())) {
            long asked = source.getSizeLimit() == null
                    ? 0
                    : ResourceList.amountOf(ResourceList.MEMORY, source.getSizeLimit());
            Mounts.tmpfs(folder, asked > 0 ? Math.min(asked, memoryFor(pod)) : memoryFor(pod));
        }
        if (Directories.list(folder).isEmpty()) {
            own(pod, folder, false);
        }
        return new MountedVolume(folder, false, true);
    }

    private MountedVolume claimed(NodePod pod, Volume volume, String claimName, boolean readOnly)
            throws IOException, InterruptedException {
        ApiClient server = api.orElseThrow();
        PersistentVolumeClaim claim = server.get(
                ApiClient.path("/api/v1/namespaces/%s/persistentvolumeclaims/%s", pod.namespace(), claimName),
                PersistentVolumeClaim.class);
        if (volume.getEphemeral() != null
                && claim.getMetadata().getOwnerReferences().stream()
                        .noneMatch(owner -> pod.uid().equals(owner.getUid()))) {
            throw new IOException("PVC " + claimName + " was not created for this pod");
        }
        if (claim.getStatus() == null || !"Bound".equals(claim.getStatus().getPhase())) {
            throw new IOException("PVC " + claimName + " is not bound");
        }
        String name = claim.getSpec().getVolumeName();
        PersistentVolumeSpec spec = server.get(
                        ApiClient.path("/api/v1/persistentvolumes/%s", name), PersistentVolume.class)
                .getSpec();
        if (spec.getClaimRef() == null
                || !claim.getMetadata().getUid().equals(spec.getClaimRef().getUid())) {
            throw new IOException("PersistentVolume " + name + " is not bound to PVC " + claimName);
        }
        VolumeNodeAffinity affinity = spec.getNodeAffinity();
        if (affinity != null
                && affinity.getRequired() != null
                && !NodeAffinities.match(affinity.getRequired(), node.get().getMetadata())) {
            throw new IOException("NodeAffinity check failed: PersistentVolume " + name + " is on another node");
        }
        List<String> unsupported = Json.fieldsOf(spec).stream()
                .filter(field -> !CLAIMED_VOLUME_FIELDS.contains(field))
                .map(field -> field + " in PersistentVolume " + name)
                .toList();
        if (!unsupported.isEmpty()) {
            throw AdmissionFailure.unsupported(unsupported);
        }
        if (spec.getHostPath() != null) {
            return new MountedVolume(HostPaths.check(spec.getHostPath()), readOnly, false);
        }
        Path path = Path.of(spec.getLocal().getPath()).toRealPath();
        if (!Files.isDirectory(path)) {
            throw AdmissionFailure.unsupported(
                    List.of("a local.path that is not a directory, in PersistentVolume " + name));
        }
        // The marker keeps a restarted agent from changing modes that the pod has set since.
        Path marker = folder(pod, "local-volume", volume);
        if (!readOnly && !Files.exists(marker)) {
            own(pod, path, false);
            Directories.make(marker, 0750);
        }
        return new MountedVolume(path, readOnly, false);
    }

    private static void own(NodePod pod, Path tree, boolean readOnly) throws IOException {
        OptionalLong group = fsGroup(pod);
        if (group.isPresent()) {
            FsGroup ownership = new FsGroup(group.getAsLong(), readOnly);
            if (!"OnRootMismatch".equals(pod.security().getFsGroupChangePolicy()) || !ownership.holdsAtRoot(tree)) {
                ownership.apply(tree);
            }
        }
    }

    private static OptionalLong fsGroup(NodePod pod) {
        return pod.security().getFsGroup() == null
                ? OptionalLong.empty()
                : OptionalLong.of(pod.security().getFsGroup());
    }

    private long memoryFor(NodePod pod) {
        long limit = Resources.of(pod).limits().get(ResourceList.MEMORY);
        return Math.min(limit > 0 ? limit : Long.MAX_VALUE, allocatable.get(ResourceList.MEMORY));
    }

    private Path folder(NodePod pod, String plugin, Volume volume) {
        return folders.volumes(pod.uid()).resolve("kubernetes.io~" + plugin).resolve(volume.getName());
    }
}

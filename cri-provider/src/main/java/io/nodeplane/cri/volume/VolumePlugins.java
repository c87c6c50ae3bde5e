package io.nodeplane.cri.volume;

import static java.util.stream.Collectors.joining;

import io.fabric8.kubernetes.api.model.KubernetesResource;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Volume;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.api.ConfigData;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Lazy;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Finds the plugin for each volume. Those for lasting storage are loaded only once a pod needs them. */
public final class VolumePlugins {
    private static final Set<String> NOT_A_SOURCE = Set.of(
            "name",
            "accessModes",
            "capacity",
            "claimRef",
            "mountOptions",
            "nodeAffinity",
            "persistentVolumeReclaimPolicy",
            "storageClassName",
            "volumeAttributesClassName",
            "volumeMode");

    private static final Set<String> PERSISTENT_SOURCES = Set.of("csi", "hostPath", "local", "nfs");
    private static final List<String> OWN_FOLDERS =
            List.of("empty-dir", "configmap", "secret", "downward-api", "projected");

    /**
     * A plugin that is loaded when a volume first needs it.
     *
     * @param field the plugin's field in a volume or a PersistentVolume
     * @param folder its name in a pod's folder
     */
    public record Storage(String field, String folder, Lazy<? extends VolumePlugin> plugin) {}

    private final StorageMetrics metrics;
    private final PodFolders folders;
    private final Optional<ApiClient> api;
    private final Supplier<Node> node;
    private final Map<String, VolumePlugin> simple;
    private final List<Storage> storage = new ArrayList<>();

    public VolumePlugins(
            StorageMetrics metrics,
            PodFolders folders,
            Optional<ApiClient> api,
            ResourceList allocatable,
            Supplier<Node> node,
            List<Storage> more,
            InstantSource clock) {
        this.metrics = metrics;
        this.folders = folders;
        this.api = api;
        this.node = node;
        VolumePlugin projected = new ProjectedPlugin(folders, api, allocatable, clock);
        this.simple = Map.of(
                "emptyDir",
                new EmptyDirPlugin(folders, allocatable),
                "hostPath",
                HostPaths::mounterFor,
                "configMap",
                projected,
                "secret",
                projected,
                "downwardAPI",
                projected,
                "projected",
                projected);
        storage.add(new Storage("local", LocalPlugin.FOLDER, new Lazy<>(() -> new LocalPlugin(folders))));
        storage.add(new Storage("nfs", NfsPlugin.FOLDER, new Lazy<>(() -> new NfsPlugin(folders))));
        storage.addAll(more);
    }

    /** Deletes the volumes that the agent has made itself, once the pod's containers have stopped. It needs no driver. */
    public void deleteOwn(String podUid) throws IOException {
        SubPaths.unbindAll(folders.subPaths(podUid));
        for (String plugin : OWN_FOLDERS) {
            Directories.delete(folders.volumes(podUid, plugin));
        }
    }

    /** Tears down the rest. One plugin's failure holds up no other. */
    public void tearDown(String podUid) throws IOException, InterruptedException {
        Job.all(storage.stream()
                .filter(kind -> kind.plugin().ifMade().isPresent() || folders.uses(podUid, kind.folder()))
                .<Job.Work>map(kind -> () -> kind.plugin().get().tearDown(podUid))
                .toList());
        Directories.delete(folders.volumes(podUid));
    }

    StorageMetrics metrics() {
        return metrics;
    }

    /** Reads the claim afresh, if there is one. */
    VolumeSpec specOf(NodePod pod, Volume volume, ConfigData configData) throws IOException, InterruptedException {
        List<String> unsupported = UnsupportedFields.in(volume);
        if (!unsupported.isEmpty()) {
            throw AdmissionFailure.unsupported(unsupported);
        }
        VolumeSpec spec = new VolumeSpec(pod, volume, claimBehind(pod, volume), configData);
        spec.requireRightMode();
        return spec;
    }

    VolumePlugin.Mounter mounterFor(VolumeSpec spec) throws IOException, InterruptedException {
        Directories.make(folders.of(spec.pod().uid()), 0750);
        return pluginFor(spec).mounterFor(spec);
    }

    /** The type of the volume's PersistentVolume, if it has one that no plugin takes. */
    public static Optional<String> unsupportedBehind(NodePod pod, Volume volume, ApiClient api)
            throws IOException, InterruptedException {
        Optional<String> name = Claim.nameBehind(pod, volume);
        if (name.isEmpty()) {
            return Optional.empty();
        }
        Claim claim = Claim.read(api, pod.namespace(), name.get());
        return Optional.of(sourceOf(claim.volume().getSpec()))
                .filter(source -> !PERSISTENT_SOURCES.contains(source))
                .map(source -> source + " in PersistentVolume " + claim.name());
    }

    /** As the kubelet names it. */
    static String pluginNameOf(VolumeSpec spec) {
        return "kubernetes.io/"
                + switch (sourceOf(spec)) {
                    case "emptyDir" -> "empty-dir";
                    case "hostPath" -> "host-path";
                    case "downwardAPI" -> "downward-api";
                    case "local" -> "local-volume";
                    case String other -> other.toLowerCase(Locale.ROOT);
                };
    }

    private static String sourceOf(VolumeSpec spec) {
        return sourceOf(spec.claim().isPresent() ? spec.persistent().orElseThrow() : spec.volume());
    }

    private static String sourceOf(KubernetesResource volume) {
        return Json.fieldsOf(volume).stream()
                .filter(field -> !NOT_A_SOURCE.contains(field))
                .collect(joining(" with "));
    }

    private Optional<Claim> claimBehind(NodePod pod, Volume volume) throws IOException, InterruptedException {
        Optional<String> name = Claim.nameBehind(pod, volume);
        if (name.isEmpty()) {
            return Optional.empty();
        }
        Claim claim = Claim.read(api.orElseThrow(), pod.namespace(), name.get());
        claim.requireUsableBy(pod, volume, node.get());
        return Optional.of(claim);
    }

    private VolumePlugin pluginFor(VolumeSpec spec) throws IOException, InterruptedException {
        String source = sourceOf(spec);
        for (Storage kind : storage) {
            if (kind.field().equals(source)) {
                return kind.plugin().get();
            }
        }
        return Optional.ofNullable(simple.get(source))
                .orElseThrow(
                        () -> AdmissionFailure.unsupported(List.of(source + " in PersistentVolume " + spec.name())));
    }
}

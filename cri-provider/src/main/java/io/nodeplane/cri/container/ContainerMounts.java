package io.nodeplane.cri.container;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.VolumeDevice;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.nodeplane.agent.downward.Expansion;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.volume.MountPoints;
import io.nodeplane.cri.volume.MountedVolume;
import io.nodeplane.cri.volume.SubPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A container's mounts, with the files that the agent provides: the hosts file and the termination message file. */
record ContainerMounts(PodFolders folders, NodePod pod, PodContainer podContainer) {
    private static final String HOSTS = "/etc/hosts";

    boolean askForRecursion() {
        return podContainer.spec().getVolumeMounts().stream().anyMatch(ContainerMounts::asksForRecursion);
    }

    /** {@code recursive} says whether the runtime can make a mount read-only with all the mounts below it. */
    List<Cri.Mount> ofVolumes(Map<String, MountedVolume> volumes, Map<String, String> variables, boolean recursive)
            throws IOException {
        List<Cri.Mount> mounts = new ArrayList<>();
        for (VolumeMount mount : podContainer.spec().getVolumeMounts()) {
            MountedVolume volume = find(volumes, mount.getName(), false);
            if (!recursive && "Enabled".equals(mount.getRecursiveReadOnly())) {
                throw new IOException("volume \"" + mount.getName()
                        + "\" requested recursive read-only mode, but the runtime does not support it");
            }
            mounts.add(mount(
                            Path.of("/", mount.getMountPath()).toString(),
                            source(mount, volume, mounts.size(), variables))
                    .setReadonly(volume.readOnly() || Boolean.TRUE.equals(mount.getReadOnly()))
                    .setRecursiveReadOnly(recursive && asksForRecursion(mount))
                    .setSelinuxRelabel(volume.mayBeRelabelled())
                    .setPropagation(
                            switch (requireNonNullElse(mount.getMountPropagation(), "")) {
                                case "HostToContainer" -> Cri.Mount.Propagation.HOST_TO_CONTAINER;
                                case "Bidirectional" -> Cri.Mount.Propagation.BIDIRECTIONAL;
                                default -> Cri.Mount.Propagation.PRIVATE;
                            })
                    .build());
        }
        return mounts;
    }

    List<Cri.Device> devices(Map<String, MountedVolume> volumes) throws IOException {
        List<Cri.Device> devices = new ArrayList<>();
        for (VolumeDevice device : podContainer.spec().getVolumeDevices()) {
            MountedVolume volume = find(volumes, device.getName(), true);
            devices.add(Cri.Device.newBuilder()
                    .setContainerPath(device.getDevicePath())
                    .setHostPath(volume.path().toString())
                    .setPermissions(volume.readOnly() ? "r" : "mrw")
                    .build());
        }
        return devices;
    }

    /** Written in place, since the pod's running containers have this very file mounted. */
    Optional<Cri.Mount> hosts(String content) throws IOException {
        if (podContainer.spec().getVolumeMounts().stream().anyMatch(mount -> HOSTS.equals(mount.getMountPath()))) {
            return Optional.empty();
        }
        Path file = folders.hostsFile(pod.uid());
        if (!Files.exists(file)
                || Files.size(file) != content.getBytes(UTF_8).length
                || !KernelFiles.text(file).equals(content.strip())) {
            Directories.setMode(Files.writeString(file, content), 0644);
        }
        return Optional.of(mount(HOSTS, file).setSelinuxRelabel(true).build());
    }

    Optional<Cri.Mount> terminationMessage(int attempt) throws IOException {
        String path = requireNonNullElse(podContainer.spec().getTerminationMessagePath(), "");
        if (path.isEmpty()) {
            return Optional.empty();
        }
        Path file = folders.messageFile(pod.uid(), podContainer.name(), attempt);
        Directories.make(file.resolveSibling(""), 0750);
        Directories.setMode(Files.writeString(file, ""), 0666);
        return Optional.of(mount(path, file).setSelinuxRelabel(true).build());
    }

    /** Only in volumes that the agent made: a pod that may not write to a host's folder must not make names in it. */
    static void makeNestedMountPoints(List<Cri.Mount> mounts) throws IOException {
        for (Cri.Mount inner : mounts) {
            Path target = targetOf(inner);
            Cri.Mount outer = mounts.stream()
                    .filter(each -> target.startsWith(targetOf(each)) && !target.equals(targetOf(each)))
                    .max(comparing(ContainerMounts::targetOf))
                    .orElse(null);
            if (outer != null && outer.getReadonly() && outer.getSelinuxRelabel()) {
                Path source = Path.of(inner.getHostPath());
                MountPoints.make(
                        Path.of(outer.getHostPath()),
                        targetOf(outer).relativize(target),
                        Files.isDirectory(source) || !Files.exists(source));
            }
        }
    }

    private MountedVolume find(Map<String, MountedVolume> volumes, String name, boolean asDevice) throws IOException {
        MountedVolume volume = volumes.get(name);
        if (volume == null || asDevice != (volume.kind() == MountedVolume.Kind.BLOCK_DEVICE)) {
            throw new IOException(
                    "cannot find volume \"" + name + "\" to mount into container \"" + podContainer.name() + '"');
        }
        return volume;
    }

    private static boolean asksForRecursion(VolumeMount mount) {
        return "Enabled".equals(mount.getRecursiveReadOnly()) || "IfPossible".equals(mount.getRecursiveReadOnly());
    }

    private static Path targetOf(Cri.Mount mount) {
        return Path.of("/", mount.getContainerPath()).normalize();
    }

    private Path source(VolumeMount mount, MountedVolume volume, int index, Map<String, String> variables)
            throws IOException {
        String expression = requireNonNullElse(mount.getSubPathExpr(), "");
        Map<String, String> filled = new HashMap<>(variables);
        filled.values().removeIf(String::isEmpty);
        String subPath = expression.isEmpty()
                ? requireNonNullElse(mount.getSubPath(), "")
                : Expansion.expand(expression, filled);
        try {
            List<String> missing = Expansion.namesIn(expression)
                    .filter(name -> !filled.containsKey(name))
                    .toList();
            if (!missing.isEmpty()) {
                throw new IOException("missing value for " + String.join(", ", missing));
            }
            Path target = folders.subPaths(pod.uid())
                    .resolve(mount.getName())
                    .resolve(podContainer.name())
                    .resolve(Integer.toString(index));
            return subPath.isEmpty() ? volume.path() : SubPaths.bind(volume.path(), subPath, target);
        } catch (IOException e) {
            throw new IOException(
                    "failed to prepare subPath for volumeMount \"" + mount.getName() + "\" of container \""
                            + podContainer.name() + "\": " + Failures.describe(e),
                    e);
        }
    }

    private static Cri.Mount.Builder mount(String containerPath, Path hostPath) {
        return Cri.Mount.newBuilder().setContainerPath(containerPath).setHostPath(hostPath.toString());
    }
}

package io.nodeplane.agent.host;

import io.nodeplane.agent.spec.NodePod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotLinkException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Predicate;

/** Where a pod's files are. The layout is the kubelet's, on which log shippers and backup tools rely. */
public record PodFolders(Path root, Path podLogs, Path containerLogs) {
    private static final int LONGEST_FILE_NAME = 255;

    /** A UID can come from anyone's label in the runtime, and becomes a path only if it looks like one. */
    public static boolean isUid(String text) {
        return text.matches("[\\da-zA-Z][\\da-zA-Z-]{0,127}");
    }

    public Path pods() {
        return root.resolve("pods");
    }

    public Path of(String uid) {
        return pods().resolve(uid);
    }

    public Path volumes(String uid) {
        return of(uid).resolve("volumes");
    }

    /** The folder with the pod's mounted volumes of one plugin, such as {@code csi}. */
    public Path volumes(String uid, String plugin) {
        return volumes(uid).resolve("kubernetes.io~" + plugin);
    }

    /** The folder with the links to the pod's block devices of one plugin. */
    public Path volumeDevices(String uid, String plugin) {
        return of(uid).resolve("volumeDevices").resolve("kubernetes.io~" + plugin);
    }

    /** What the plugins keep for all pods. */
    public Path plugins() {
        return root.resolve("plugins");
    }

    /** Whether the pod has a folder of the plugin's. */
    public boolean uses(String uid, String plugin) {
        return Files.exists(volumes(uid, plugin)) || Files.exists(volumeDevices(uid, plugin));
    }

    public Path emptyDir(String uid, String volume) {
        return volumes(uid, "empty-dir").resolve(volume);
    }

    public Path subPaths(String uid) {
        return of(uid).resolve("volume-subpaths");
    }

    public Path hostsFile(String uid) {
        return of(uid).resolve("etc-hosts");
    }

    public Path messageFiles(String uid) {
        return of(uid).resolve("containers");
    }

    public Path messageFile(String uid, String container, int attempt) {
        return messageFiles(uid).resolve(container).resolve(Integer.toString(attempt));
    }

    public Path seccompProfiles() {
        return root.resolve("seccomp");
    }

    public Path logs(NodePod pod) {
        return podLogs.resolve(pod.namespace() + "_" + pod.name() + "_" + pod.uid());
    }

    public Path log(NodePod pod, String container, int attempt) {
        return logs(pod).resolve(container).resolve(attempt + ".log");
    }

    public Path logLink(NodePod pod, String container, String id) {
        String name = pod.name() + "_" + pod.namespace() + "_" + container + "-" + id;
        return containerLogs.resolve(
                name.substring(0, Math.min(name.length(), LONGEST_FILE_NAME - ".log".length())) + ".log");
    }

    /** The pods that have a directory or logs. */
    public Set<String> uids() throws IOException {
        Set<String> uids = new HashSet<>();
        Directories.list(pods()).stream()
                .filter(Files::isDirectory)
                .map(Directories::nameOf)
                .forEach(uids::add);
        Directories.list(podLogs).stream().map(PodFolders::uidOfLogs).forEach(uids::add);
        uids.removeIf(uid -> !isUid(uid));
        return uids;
    }

    public void deleteLogs(String uid) throws IOException {
        for (Path logs : Directories.list(podLogs)) {
            if (uidOfLogs(logs).equals(uid)) {
                deleteLinks(target -> target.startsWith(logs));
                Directories.delete(logs);
            }
        }
    }

    /** A link that is dangling only because its log is being rotated stays. */
    public void deleteDanglingLinks() throws IOException {
        deleteLinks(target -> target.startsWith(podLogs) && !Files.exists(target.resolveSibling("")));
    }

    private void deleteLinks(Predicate<Path> byTarget) throws IOException {
        for (Path link : Directories.list(containerLogs)) {
            try {
                if (byTarget.test(Files.readSymbolicLink(link))) {
                    Files.deleteIfExists(link);
                }
            } catch (NoSuchFileException | NotLinkException _) {
                // Another pod's, which went meanwhile, or not ours at all.
            }
        }
    }

    private static String uidOfLogs(Path logs) {
        String[] parts = Directories.nameOf(logs).split("_", -1);
        return parts.length == 3 ? parts[2] : "";
    }
}

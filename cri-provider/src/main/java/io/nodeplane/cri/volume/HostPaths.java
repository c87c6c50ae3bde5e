package io.nodeplane.cri.volume;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HostPathVolumeSource;
import io.fabric8.kubernetes.api.model.PersistentVolumeSpec;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.FileType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Checks a hostPath's type. The runtime would make a directory of whatever is missing. */
final class HostPaths {
    private static final Map<String, FileType> FILE_TYPES = Map.of(
            "Directory",
            FileType.DIRECTORY,
            "File",
            FileType.REGULAR_FILE,
            "Socket",
            FileType.SOCKET,
            "CharDevice",
            FileType.CHARACTER_DEVICE,
            "BlockDevice",
            FileType.BLOCK_DEVICE);

    private HostPaths() {}

    static VolumePlugin.Mounter mounterFor(VolumeSpec spec) throws AdmissionFailure {
        if (spec.isBlock()) {
            throw AdmissionFailure.unsupported(
                    List.of("hostPath with volumeMode: Block in PersistentVolume " + spec.name()));
        }
        HostPathVolumeSource source =
                spec.persistent().map(PersistentVolumeSpec::getHostPath).orElseGet(spec.volume()::getHostPath);
        return () -> new MountedVolume(check(source), spec.isClaimedReadOnly(), MountedVolume.Kind.HOST_PATH);
    }

    private static Path check(HostPathVolumeSource source) throws IOException {
        Path path = Path.of("/", requireNonNullElse(source.getPath(), ""));
        String type = requireNonNullElse(source.getType(), "");
        if (type.equals("DirectoryOrCreate") && !Files.exists(path)) {
            Directories.make(path, 0755);
        } else if (type.equals("FileOrCreate") && !Files.exists(path)) {
            Directories.setMode(Files.createFile(path), 0644);
        }
        String wanted = type.replace("OrCreate", "");
        if (!type.isEmpty()
                && !(FILE_TYPES.containsKey(wanted) && FILE_TYPES.get(wanted).isOf(path))) {
            throw new IOException("hostPath type check failed: " + path + " is not a "
                    + wanted.replace("Device", " device").toLowerCase(Locale.ROOT));
        }
        return path;
    }
}

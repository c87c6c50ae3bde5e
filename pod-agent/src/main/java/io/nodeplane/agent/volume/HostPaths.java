package io.nodeplane.agent.volume;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.HostPathVolumeSource;
import io.nodeplane.agent.host.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;

/** Checks a hostPath's type. The runtime would make a directory of whatever is missing. */
final class HostPaths {
    private static final int S_IFMT = 0170000;
    private static final Map<String, Integer> FILE_TYPES = Map.of(
            "Directory", 0040000, "File", 0100000, "Socket", 0140000, "CharDevice", 0020000, "BlockDevice", 0060000);

    private HostPaths() {}

    static Path check(HostPathVolumeSource source) throws IOException {
        Path path = Path.of("/", requireNonNullElse(source.getPath(), ""));
        String type = requireNonNullElse(source.getType(), "");
        if (type.equals("DirectoryOrCreate") && !Files.exists(path)) {
            Directories.make(path, 0755);
        } else if (type.equals("FileOrCreate") && !Files.exists(path)) {
            Directories.setMode(Files.createFile(path), 0644);
        }
        String wanted = type.replace("OrCreate", "");
        if (!type.isEmpty()
                && !(Files.exists(path) && (Directories.modeOf(path) & S_IFMT) == FILE_TYPES.getOrDefault(wanted, 0))) {
            throw new IOException("hostPath type check failed: " + path + " is not a "
                    + wanted.replace("Device", " device").toLowerCase(Locale.ROOT));
        }
        return path;
    }
}

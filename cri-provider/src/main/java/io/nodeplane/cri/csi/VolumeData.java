package io.nodeplane.cri.csi;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.host.SecretFile;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.task.Failures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The file {@code vol_data.json}. It is written before a driver is asked to stage or publish, and deleted after that
 * is undone. So whoever finds it owes the undoing call, and can make it without the API.
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
record VolumeData(
        @Nullable String driverName,
        @Nullable String volumeHandle,
        @Nullable String specVolID,
        @Nullable String nodeName,
        @Nullable String attachmentID,
        @Nullable String volumeLifecycleMode) {
    private static final String FILE = "vol_data.json";

    static VolumeData of(VolumeId id) {
        return new VolumeData(id.driver(), id.handle(), null, null, null, null);
    }

    static VolumeData of(VolumeId id, String name, String nodeName, String lifecycle) {
        return new VolumeData(id.driver(), id.handle(), name, nodeName, id.attachmentTo(nodeName), lifecycle);
    }

    /** Empty if the folder has no such file. A power cut can leave a kubelet's empty, which matters only while the path is mounted. */
    static Optional<VolumeId> readFrom(Path folder, Path mountPoint) throws IOException {
        Path file = folder.resolve(FILE);
        try {
            VolumeData data = Json.read(Files.readString(file), VolumeData.class);
            if (data == null || data.driverName == null || data.volumeHandle == null) {
                throw new IOException("it names no driver and volume");
            }
            return Optional.of(new VolumeId(data.driverName, data.volumeHandle));
        } catch (NoSuchFileException _) {
            return Optional.empty();
        } catch (IOException e) {
            if (Mounts.at(mountPoint).isEmpty()) {
                return Optional.empty();
            }
            throw new IOException("cannot read " + file + ": " + Failures.describe(e), e);
        }
    }

    static void deleteFrom(Path folder) throws IOException {
        SecretFile.delete(folder.resolve(FILE));
    }

    /** Returns whether the file is new. */
    boolean writeTo(Path folder) throws IOException {
        boolean isNew = !Files.exists(folder.resolve(FILE));
        Directories.make(folder, 0750);
        SecretFile.write(folder.resolve(FILE), Json.write(this));
        return isNew;
    }
}

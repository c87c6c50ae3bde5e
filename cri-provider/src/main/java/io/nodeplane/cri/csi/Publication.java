package io.nodeplane.cri.csi;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.cri.volume.BlockMapping;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Where a volume is published for one pod, and the record of that. */
sealed interface Publication {
    /** The driver makes it, and removes it. */
    Path target();

    /** Empty if no driver can have been asked to publish here. */
    Optional<VolumeId> recorded() throws IOException;

    /** Returns whether the record is new. */
    boolean record(VolumeData data) throws IOException;

    /** Takes back what the agent has put on top of the driver's work. */
    void release() throws IOException;

    /** Fails, and leaves the record, while the target is still mounted or holds anything. */
    void remove() throws IOException;

    record FileSystem(Path folder) implements Publication {
        @Override
        public Path target() {
            return folder.resolve("mount");
        }

        @Override
        public Optional<VolumeId> recorded() throws IOException {
            return VolumeData.readFrom(folder, target());
        }

        @Override
        public boolean record(VolumeData data) throws IOException {
            return data.writeTo(folder);
        }

        @Override
        public void release() {}

        @Override
        public void remove() throws IOException {
            MountPoint.remove(target());
            VolumeData.deleteFrom(folder);
            Files.deleteIfExists(folder);
        }
    }

    /** The pod's record is its link, and the volume's identity is in the record of its staging. */
    record Block(Path target, BlockMapping mapping, Staging staging) implements Publication {
        @Override
        public Optional<VolumeId> recorded() throws IOException {
            return VolumeData.readFrom(staging.dataFolder(), target);
        }

        @Override
        public boolean record(VolumeData data) throws IOException {
            Directories.make(target.resolveSibling(""), 0750);
            return mapping.linkTo(target);
        }

        @Override
        public void release() throws IOException {
            mapping.unmap();
        }

        @Override
        public void remove() throws IOException {
            MountPoint.remove(target);
            Files.deleteIfExists(mapping.link());
        }
    }
}

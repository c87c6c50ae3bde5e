package io.nodeplane.cri.volume;

import static io.nodeplane.document.Unset.or;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import io.fabric8.kubernetes.api.model.LocalVolumeSource;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.FileType;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;

/** Local PersistentVolumes: a directory, a device that holds a file system, or a raw device. */
final class LocalPlugin implements VolumePlugin {
    static final String FOLDER = "local-volume";

    private final PodFolders folders;

    /** One for each PersistentVolume, whose pods share the mount of its device. */
    private final LoadingCache<String, ReentrantLock> locks =
            Caffeine.newBuilder().weakValues().build(_ -> new ReentrantLock());

    LocalPlugin(PodFolders folders) {
        this.folders = folders;
    }

    @Override
    public Mounter mounterFor(VolumeSpec spec) throws IOException {
        LocalVolumeSource source = spec.persistent().orElseThrow().getLocal();
        Path path = Path.of(source.getPath()).toRealPath();
        boolean readOnly = spec.isClaimedReadOnly();
        if (spec.isBlock()) {
            BlockMapping mapping = mappingOf(spec.pod().uid(), spec.name());
            return () -> {
                mapping.linkTo(path);
                return mapping.map(path, readOnly);
            };
        }
        Path target = targetOf(spec.pod().uid(), spec.name());
        return new FileSystemMounter(
                target,
                readOnly,
                () -> locked(spec.name(), () -> {
                    if (Files.isDirectory(path)) {
                        bindDirectory(spec, path, target);
                    } else if (FileType.BLOCK_DEVICE.isOf(path)) {
                        bindDevice(spec, new Disk(path), or(source.getFsType(), "ext4"), target);
                    } else {
                        throw new IOException("local.path " + path + " is neither a directory nor a block device");
                    }
                }));
    }

    @Override
    public void tearDown(String podUid) throws IOException, InterruptedException {
        for (Path link : Directories.list(folders.volumeDevices(podUid, FOLDER))) {
            BlockMapping mapping = mappingOf(podUid, Directories.nameOf(link));
            mapping.unmap();
            Directories.deleteIfEmpty(mapping.bind().resolveSibling(""));
            Files.delete(link);
        }
        for (Path target : Directories.list(folders.volumes(podUid, FOLDER))) {
            String name = Directories.nameOf(target);
            locked(name, () -> {
                Mounts.unmount(target);
                if (Files.exists(deviceMountOf(name)) && !hasOtherUsers(podUid, name)) {
                    Mounts.unmount(deviceMountOf(name));
                    Files.delete(deviceMountOf(name));
                }
                Files.delete(target);
            });
        }
    }

    private void bindDirectory(VolumeSpec spec, Path directory, Path target) throws IOException, InterruptedException {
        // The first release bound nothing, and marked a volume that it had given to the fsGroup with an empty
        // folder. That has the volume's name in the pod's spec.
        boolean owned = Files.exists(target)
                || Files.exists(target.resolveSibling(spec.volume().getName()));
        if (!owned) {
            own(spec, directory);
        }
        Directories.make(target, 0750);
        FileSystemMounter.runMount(
                List.of("--bind"),
                FileSystemMounter.optionsOf(spec, spec.isClaimedReadOnly()),
                directory.toString(),
                target);
    }

    /** The target is made first, as it is what leads to the device's mount after a crash. */
    private void bindDevice(VolumeSpec spec, Disk disk, String type, Path target)
            throws IOException, InterruptedException {
        Directories.make(target, 0750);
        Path shared = deviceMountOf(spec.name());
        List<String> options = FileSystemMounter.optionsOf(spec, spec.isClaimedReadOnly());
        if (Mounts.at(shared).isEmpty()) {
            Directories.make(shared, 0750);
            disk.prepare(type, spec.isClaimedReadOnly());
            FileSystemMounter.runMount(
                    List.of("-t", type), options, disk.device().toString(), shared);
        }
        own(spec, shared);
        FileSystemMounter.runMount(List.of("--bind"), options, shared.toString(), target);
    }

    /** Another pod would lose its access. */
    private void own(VolumeSpec spec, Path tree) throws IOException, InterruptedException {
        if (!spec.isClaimedReadOnly() && !hasOtherUsers(spec.pod().uid(), spec.name())) {
            FsGroup.applyToMounted(spec.pod(), tree, false);
        }
    }

    private boolean hasOtherUsers(String podUid, String name) throws IOException {
        for (String other : folders.uids()) {
            if (!other.equals(podUid)
                    && Files.exists(targetOf(other, name))
                    && Mounts.at(targetOf(other, name)).isPresent()) {
                return true;
            }
        }
        return false;
    }

    private void locked(String name, Job.Work work) throws IOException, InterruptedException {
        ReentrantLock lock = locks.get(name);
        lock.lockInterruptibly();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }

    private Path targetOf(String podUid, String name) {
        return folders.volumes(podUid, FOLDER).resolve(name);
    }

    private Path deviceMountOf(String name) {
        return folders.plugins().resolve("kubernetes.io", FOLDER, "mounts", name);
    }

    private BlockMapping mappingOf(String podUid, String name) {
        return new BlockMapping(
                folders.volumeDevices(podUid, FOLDER).resolve(name),
                folders.plugins().resolve("kubernetes.io~" + FOLDER, "volumeDevices", name, podUid));
    }
}

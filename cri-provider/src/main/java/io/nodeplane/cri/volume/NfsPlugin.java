package io.nodeplane.cri.volume;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.NFSVolumeSource;
import io.fabric8.kubernetes.api.model.PersistentVolumeSpec;
import io.netty.util.NetUtil;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** NFS exports. A dead server blocks even {@code stat}, so nothing here looks at a path that is mounted. */
record NfsPlugin(PodFolders folders) implements VolumePlugin {
    static final String FOLDER = "nfs";

    private static final Duration LONGEST_UNMOUNT = Duration.ofSeconds(10);

    @Override
    public Mounter mounterFor(VolumeSpec spec) throws IOException {
        NFSVolumeSource source =
                spec.persistent().map(PersistentVolumeSpec::getNfs).orElseGet(spec.volume()::getNfs);
        boolean readOnly =
                spec.claim().isPresent() ? spec.isClaimedReadOnly() : Boolean.TRUE.equals(source.getReadOnly());
        String export = exportOf(source);
        Path target = folders.volumes(spec.pod().uid(), FOLDER).resolve(spec.name());
        return new FileSystemMounter(target, readOnly, () -> {
            Directories.make(target, 0750);
            FileSystemMounter.runMount(
                    List.of("-t", "nfs"), FileSystemMounter.optionsOf(spec, readOnly), export, target);
        });
    }

    /**
     * The mount is detached, and not forced: all pods on one server share a connection, and a forced unmount would fail
     * the others' writes. Deleting the mount point keeps a mount that is still under way from arriving later.
     */
    @Override
    public void tearDown(String podUid) throws IOException, InterruptedException {
        for (Path target : Directories.list(folders.volumes(podUid, FOLDER))) {
            var _ = Job.within(
                    LONGEST_UNMOUNT,
                    () -> Job.isolate(() -> {
                        Mounts.detach(target);
                        return target;
                    }));
            if (Mounts.at(target).isPresent()) {
                throw new IOException("cannot unmount " + target + ": its server does not answer");
            }
            Files.delete(target);
        }
    }

    static String exportOf(NFSVolumeSource source) throws IOException {
        String server = requireNonNullElse(source.getServer(), "");
        // The helper of mount would take anything else for an option, or for more than a name.
        if (!server.matches("[\\w\\[:][\\w.:%\\]-]*")) {
            throw new IOException("the NFS server \"" + server + "\" is neither a host name nor an address");
        }
        return (NetUtil.isValidIpV6Address(server) && !server.startsWith("[") ? "[" + server + "]" : server) + ":"
                + source.getPath();
    }
}

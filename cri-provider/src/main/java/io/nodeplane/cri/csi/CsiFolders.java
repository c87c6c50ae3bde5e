package io.nodeplane.cri.csi;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.cri.volume.BlockMapping;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The kubelet's paths for CSI. Drivers mount these folders into their own pods, and a kubelet adopts what it finds there. */
public record CsiFolders(PodFolders pods) {
    public static final String PLUGIN = "csi";

    private static final String DEVICES = "volumeDevices";

    /** Whether any volume may be staged or published. */
    public boolean holdAnything() throws IOException {
        return Files.exists(shared()) || pods.uids().stream().anyMatch(uid -> pods.uses(uid, PLUGIN));
    }

    Staging fileSystemStaging(VolumeId id) {
        return fileSystemStaging(shared().resolve(id.driver(), VolumeId.hash(id.handle())));
    }

    Staging blockStaging(String name) {
        Path own = shared().resolve(DEVICES, name);
        return new Staging(
                shared().resolve(DEVICES, "staging", name),
                own.resolve("data"),
                List.of(shared().resolve(DEVICES, "publish", name), own.resolve("dev"), own));
    }

    Publication.FileSystem fileSystem(String podUid, String name) {
        return new Publication.FileSystem(pods.volumes(podUid, PLUGIN).resolve(name));
    }

    Publication.Block block(String podUid, String name) {
        return new Publication.Block(
                shared().resolve(DEVICES, "publish", name, podUid),
                new BlockMapping(
                        pods.volumeDevices(podUid, PLUGIN).resolve(name),
                        shared().resolve(DEVICES, name, "dev", podUid)),
                blockStaging(name));
    }

    List<Publication> publicationsOf(String podUid) throws IOException {
        // A kubelet makes a device's link after publishing, and deletes it before unpublishing.
        Stream<Path> published = Directories.list(shared().resolve(DEVICES, "publish")).stream()
                .filter(volume -> Files.exists(volume.resolve(podUid)));
        Stream<String> devices = Stream.concat(Directories.list(pods.volumeDevices(podUid, PLUGIN)).stream(), published)
                .map(Directories::nameOf)
                .distinct();
        return Stream.<Publication>concat(
                        Directories.list(pods.volumes(podUid, PLUGIN)).stream().map(Publication.FileSystem::new),
                        devices.map(name -> block(podUid, name)))
                .toList();
    }

    /** Every place where a record of staging may be. */
    List<Staging> stagings() throws IOException {
        List<Staging> all = new ArrayList<>();
        for (Path driver : Directories.list(shared())) {
            for (Path volume : Directories.list(driver)) {
                all.add(
                        driver.endsWith(DEVICES)
                                ? blockStaging(Directories.nameOf(volume))
                                : fileSystemStaging(volume));
            }
        }
        return all;
    }

    private static Staging fileSystemStaging(Path folder) {
        return new Staging(folder.resolve("globalmount"), folder, List.of());
    }

    private Path shared() {
        return pods.plugins().resolve("kubernetes.io", PLUGIN);
    }
}

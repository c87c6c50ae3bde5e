package io.nodeplane.cri.volume;

import io.nodeplane.agent.downward.DownwardApi;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.projection.Projection;
import io.nodeplane.agent.projection.TokenCache;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;

/** Volumes whose files come from the API, and follow it. */
record ProjectedPlugin(PodFolders folders, Optional<ApiClient> api, ResourceList allocatable, InstantSource clock)
        implements VolumePlugin {
    @Override
    public Mounter mounterFor(VolumeSpec spec) throws IOException {
        Projection projection = Projection.of(spec.volume()).orElseThrow();
        AtomicFolder files = folderFor(spec, projection);
        TokenCache tokens = new TokenCache(api, clock);
        return new Mounter() {
            private boolean justWritten;

            @Override
            public MountedVolume setUp() throws IOException, InterruptedException {
                try {
                    write(spec.pod());
                    justWritten = true;
                } catch (IOException e) {
                    // Files written earlier are good enough for a restarting container, even if their source is
                    // unavailable.
                    if (!files.hasContent()) {
                        throw e;
                    }
                }
                return new MountedVolume(files.folder(), true, MountedVolume.Kind.OWN);
            }

            @Override
            public Duration resync(NodePod pod) throws IOException, InterruptedException {
                if (!justWritten) {
                    write(pod);
                }
                justWritten = false;
                return tokens.untilRenewal();
            }

            private void write(NodePod pod) throws IOException, InterruptedException {
                DownwardApi self = new DownwardApi(pod, List.of(), List.of(), allocatable);
                files.write(projection.content(new Projection.Inputs(self, spec.configData(), tokens)));
            }
        };
    }

    private AtomicFolder folderFor(VolumeSpec spec, Projection projection) throws IOException {
        NodePod pod = spec.pod();
        Path folder = folders.volumes(pod.uid(), projection.plugin()).resolve(spec.name());
        Directories.make(folder, 0777);
        if (projection.staysInMemory()) {
            Mounts.tmpfs(folder, EmptyDirPlugin.memoryFor(pod, allocatable));
        }
        AtomicFolder files = new AtomicFolder(folder, FsGroup.of(pod));
        if (!files.hasContent()) {
            FsGroup.applyFor(pod, folder, true);
        }
        return files;
    }
}

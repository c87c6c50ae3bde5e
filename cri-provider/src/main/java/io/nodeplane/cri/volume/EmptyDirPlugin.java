package io.nodeplane.cri.volume;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.EmptyDirVolumeSource;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Mounts;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.resource.HugePages;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Resources;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Scratch space on the node's disk, in memory, or in huge pages. */
record EmptyDirPlugin(PodFolders folders, ResourceList allocatable) implements VolumePlugin {
    private static final String HUGE_PAGES = "HugePages";

    @Override
    public Mounter mounterFor(VolumeSpec spec) {
        return () -> setUp(spec.pod(), spec.name(), spec.volume().getEmptyDir());
    }

    /** The size of a tmpfs that states none. */
    static long memoryFor(NodePod pod, ResourceList allocatable) {
        long limit = Resources.of(pod).limits().get(ResourceList.MEMORY);
        return Math.min(limit > 0 ? limit : Long.MAX_VALUE, allocatable.get(ResourceList.MEMORY));
    }

    private MountedVolume setUp(NodePod pod, String name, EmptyDirVolumeSource source) throws IOException {
        Path folder = folders.emptyDir(pod.uid(), name);
        Directories.make(folder, 0777);
        String medium = requireNonNullElse(source.getMedium(), "");
        if (medium.equals("Memory")) {
            long most = memoryFor(pod, allocatable);
            long asked = source.getSizeLimit() == null
                    ? 0
                    : ResourceList.amountOf(ResourceList.MEMORY, source.getSizeLimit());
            Mounts.tmpfs(folder, asked > 0 ? Math.min(asked, most) : most);
        } else if (medium.startsWith(HUGE_PAGES) && Mounts.at(folder).isEmpty()) {
            Mounts.hugetlbfs(folder, pageSize(pod, medium));
            Directories.setMode(folder, 0777);
        }
        if (Directories.list(folder).isEmpty()) {
            FsGroup.applyFor(pod, folder, false);
        }
        return new MountedVolume(folder, false, MountedVolume.Kind.OWN);
    }

    private static long pageSize(NodePod pod, String medium) throws IOException {
        List<Long> sizes = HugePages.bySize(Resources.of(pod).requests()).keySet().stream()
                .filter(size -> medium.equals(HUGE_PAGES) || size == HugePages.sizeOf(medium))
                .toList();
        if (sizes.size() != 1) {
            throw new IOException(
                    "medium " + medium + " needs a pod that requests exactly one matching size of huge pages");
        }
        return sizes.getFirst();
    }
}

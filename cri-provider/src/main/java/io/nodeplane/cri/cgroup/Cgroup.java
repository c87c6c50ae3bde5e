package io.nodeplane.cri.cgroup;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.KernelFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One group, for reading. It may have gone, and then reads as empty. */
public record Cgroup(CgroupHierarchy hierarchy, String path) {
    private static final Pattern CONTAINER = Pattern.compile("(?:cri-containerd-|crio-)?([\\da-f]{64})(?:\\.scope)?");

    public Optional<CgroupUsage> usage() {
        return hierarchy.usage(path);
    }

    public CgroupDetails details() {
        return hierarchy.details(path);
    }

    /** The groups below it, by the ID of the container that each is named after, as in {@code cri-containerd-ID.scope}. */
    public Map<String, Cgroup> containers() throws IOException {
        Map<String, Cgroup> byId = new HashMap<>();
        for (Path child : Directories.list(hierarchy.folderOf(path))) {
            String name = Directories.nameOf(child);
            Matcher id = CONTAINER.matcher(name);
            if (id.matches()) {
                byId.put(id.group(1), new Cgroup(hierarchy, path + "/" + name));
            }
        }
        return byId;
    }

    /** The folder in {@code /proc} of one of its processes. */
    public Optional<Path> anyProcess() {
        // A process outside our PID namespace is listed as 0.
        return KernelFiles.text(hierarchy.folderOf(path).resolve("cgroup.procs"))
                .lines()
                .filter(pid -> !pid.equals("0"))
                .findFirst()
                .map(pid -> Path.of("/proc", pid));
    }
}

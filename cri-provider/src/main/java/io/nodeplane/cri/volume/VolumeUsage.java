package io.nodeplane.cri.volume;

import io.nodeplane.agent.host.FilesystemStats;
import io.nodeplane.agent.task.Job;
import java.io.IOException;
import java.nio.file.Path;

/** How full a volume is. What it does not count is zero. */
public record VolumeUsage(Amounts bytes, Amounts inodes) {
    public record Amounts(long total, long available, long used) {}

    /** It may be a server's, and hang. */
    static VolumeUsage ofFileSystemAt(Path path) throws IOException, InterruptedException {
        FilesystemStats disk = Job.isolate(() -> FilesystemStats.of(path));
        return new VolumeUsage(
                new Amounts(disk.capacity(), disk.available(), disk.used()),
                new Amounts(disk.inodes(), disk.inodesFree(), disk.inodes() - disk.inodesFree()));
    }
}

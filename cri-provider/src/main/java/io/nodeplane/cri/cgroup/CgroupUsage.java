package io.nodeplane.cri.cgroup;

/** What a cgroup has used. The working set is the memory that the kernel could not simply take back. */
public record CgroupUsage(
        long cpuNanos, long memory, long workingSet, long rss, long pageFaults, long majorPageFaults, long tasks) {
    public static final CgroupUsage NONE = new CgroupUsage(0, 0, 0, 0, 0, 0, 0);

    public CgroupUsage plus(CgroupUsage other) {
        return new CgroupUsage(
                cpuNanos + other.cpuNanos,
                memory + other.memory,
                workingSet + other.workingSet,
                rss + other.rss,
                pageFaults + other.pageFaults,
                majorPageFaults + other.majorPageFaults,
                tasks + other.tasks);
    }
}

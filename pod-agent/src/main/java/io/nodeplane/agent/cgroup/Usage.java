package io.nodeplane.agent.cgroup;

/** What a cgroup has used. The working set is the memory that the kernel could not simply take back. */
public record Usage(
        long cpuNanos, long memory, long workingSet, long rss, long pageFaults, long majorPageFaults, long tasks) {
    public static final Usage NONE = new Usage(0, 0, 0, 0, 0, 0, 0);

    public Usage plus(Usage other) {
        return new Usage(
                cpuNanos + other.cpuNanos,
                memory + other.memory,
                workingSet + other.workingSet,
                rss + other.rss,
                pageFaults + other.pageFaults,
                majorPageFaults + other.majorPageFaults,
                tasks + other.tasks);
    }
}

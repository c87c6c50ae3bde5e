package io.nodeplane.agent.summary;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The body of {@code /stats/summary}, under the kubelet's field names. */
public record Summary(NodeStats node, List<PodStats> pods) {
    /** The system containers are only {@code pods}, the cgroup of all pods. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record NodeStats(
            String nodeName,
            List<ContainerStats> systemContainers,
            String startTime,
            Cpu cpu,
            Memory memory,
            @Nullable Network network,
            @Nullable Filesystem fs,
            @Nullable RuntimeDisks runtime,
            @Nullable Rlimit rlimit) {}

    /** One pod. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record PodStats(
            Reference podRef,
            String startTime,
            List<ContainerStats> containers,
            Cpu cpu,
            Memory memory,
            @Nullable Network network,
            List<VolumeStats> volume,
            @JsonProperty("ephemeral-storage") @Nullable Filesystem ephemeralStorage,
            @JsonProperty("process_stats") @Nullable Processes processes) {}

    /** Names a pod. */
    public record Reference(String name, String namespace, String uid) {}

    /** One running container. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record ContainerStats(
            String name,
            String startTime,
            Cpu cpu,
            Memory memory,
            @Nullable Filesystem rootfs,
            @Nullable Filesystem logs) {}

    /** The rate is over the time since an earlier request, or else since the start. */
    public record Cpu(String time, long usageNanoCores, long usageCoreNanoSeconds) {}

    /** Available memory is known only where there is a limit. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Memory(
            String time,
            @Nullable Long availableBytes,
            long usageBytes,
            long workingSetBytes,
            long rssBytes,
            long pageFaults,
            long majorPageFaults) {}

    /** The first figures are those of {@code eth0}, if there is one. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record Network(
            String time, @JsonUnwrapped @Nullable Interface usual, List<Interface> interfaces) {}

    /** What one interface has carried. */
    public record Interface(String name, long rxBytes, long rxErrors, long txBytes, long txErrors) {}

    /** The used figures are those of the measured object. The others describe its whole file system. */
    public record Filesystem(
            String time,
            long availableBytes,
            long capacityBytes,
            long usedBytes,
            long inodesFree,
            long inodes,
            long inodesUsed) {}

    /** An emptyDir, or a volume with a file system of its own. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public record VolumeStats(
            String name,
            @Nullable ClaimReference pvcRef,
            @JsonUnwrapped Filesystem usage) {}

    /** Names a PersistentVolumeClaim. */
    public record ClaimReference(String name, String namespace) {}

    /** The runtime's disk. */
    public record RuntimeDisks(Filesystem imageFs, Filesystem containerFs) {}

    /** Processes and threads of the machine. */
    public record Rlimit(String time, long maxpid, long curproc) {}

    /** Processes and threads of a pod. */
    public record Processes(@JsonProperty("process_count") long count) {}
}

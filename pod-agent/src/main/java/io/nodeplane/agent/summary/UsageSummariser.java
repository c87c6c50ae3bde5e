package io.nodeplane.agent.summary;

import static java.util.stream.Collectors.groupingBy;

import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.time.Times;
import io.nodeplane.provider.ContainerUsage;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Makes the summary from what a provider says of its containers. A pod and the Node use the sum of theirs. */
public final class UsageSummariser {
    private final String nodeName;
    private final InstantSource clock;
    private final Instant started;
    private final CpuRates rates = new CpuRates();

    public UsageSummariser(String nodeName, InstantSource clock) {
        this.nodeName = nodeName;
        this.clock = clock;
        this.started = clock.instant();
    }

    public Summary summarise(List<Pod> pods, List<ContainerUsage> usage) {
        Instant now = clock.instant();
        Map<String, List<ContainerUsage>> byPod = usage.stream().collect(groupingBy(ContainerUsage::podUid));
        return new Summary(
                new Summary.NodeStats(
                        nodeName,
                        List.of(),
                        Times.stamp(started),
                        cpu("node", started, now, usage),
                        memory(now, usage),
                        null,
                        null,
                        null,
                        null),
                pods.stream()
                        .flatMap(pod -> Stream.ofNullable(
                                        byPod.get(pod.getMetadata().getUid()))
                                .map(own -> pod(pod, own, now)))
                        .toList());
    }

    private Summary.PodStats pod(Pod pod, List<ContainerUsage> usage, Instant now) {
        ObjectMeta metadata = pod.getMetadata();
        Instant since = Times.parse(pod.getStatus().getStartTime());
        return new Summary.PodStats(
                new Summary.Reference(metadata.getName(), metadata.getNamespace(), metadata.getUid()),
                Times.stamp(since),
                usage.stream()
                        .flatMap(each -> container(each, pod.getStatus(), now).stream())
                        .toList(),
                cpu(metadata.getUid(), since, now, usage),
                memory(now, usage),
                null,
                List.of(),
                null,
                null);
    }

    /** Empty unless the pod's status has the container running. */
    private Optional<Summary.ContainerStats> container(ContainerUsage usage, PodStatus status, Instant now) {
        return NodePod.statusOf(usage.container(), status)
                .map(ContainerStatus::getState)
                .map(ContainerState::getRunning)
                .map(running -> Times.parse(running.getStartedAt()))
                .map(since -> new Summary.ContainerStats(
                        usage.container(),
                        Times.stamp(since),
                        cpu(usage.podUid() + "/" + usage.container(), since, now, List.of(usage)),
                        memory(now, List.of(usage)),
                        null,
                        null));
    }

    private Summary.Cpu cpu(String key, Instant since, Instant now, List<ContainerUsage> usage) {
        return rates.of(
                key,
                since,
                now,
                usage.stream().mapToLong(each -> each.cpuTime().toNanos()).sum());
    }

    private static Summary.Memory memory(Instant now, List<ContainerUsage> usage) {
        long bytes = usage.stream().mapToLong(ContainerUsage::workingSetBytes).sum();
        return new Summary.Memory(now.toString(), null, bytes, bytes, 0, 0, 0);
    }
}

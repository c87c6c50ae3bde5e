package io.nodeplane.cri.allocation;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.config.Placement;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.task.Lazy;
import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;

/** The node's allocators, and the topology manager that makes them agree. Most nodes have none. */
public final class Allocators {
    private final Placement settings;
    private final Lazy<MachineTopology> machine;
    private final List<ResourceAllocator> all = new CopyOnWriteArrayList<>();

    /** What the hints have shown to be free must stay so until it is reserved. */
    private final ReentrantLock reserving = new ReentrantLock();

    private volatile Predicate<String> isLeaving = _ -> false;

    public Allocators(Placement settings, Lazy<MachineTopology> machine) {
        this.settings = settings;
        this.machine = machine;
    }

    public void add(ResourceAllocator allocator) {
        all.add(allocator);
    }

    public List<ResourceAllocator> all() {
        return all;
    }

    /** The test takes a pod's UID, and says whether it is about to release what it holds. */
    public void waitForPodsThat(Predicate<String> test) {
        isLeaving = test;
    }

    public boolean owe(NodePod pod) {
        return !all.isEmpty() && !owed(pod).isEmpty();
    }

    /** Throws an {@link AdmissionFailure} if the pod cannot run here. After any other failure it is worth trying again. */
    public void allocate(NodePod pod) throws IOException, InterruptedException {
        List<PodContainer> containers = owed(pod);
        for (List<PodContainer> together : settings.wholePod()
                ? List.of(containers)
                : containers.stream().map(List::of).toList()) {
            reserve(pod, together);
            for (PodContainer container : together) {
                for (ResourceAllocator allocator : all) {
                    allocator.complete(pod, container);
                }
            }
        }
    }

    public Cri.ContainerConfig configure(NodePod pod, PodContainer container, Cri.ContainerConfig plain)
            throws IOException, InterruptedException {
        Cri.ContainerConfig.Builder config = plain.toBuilder();
        for (ResourceAllocator allocator : all) {
            allocator.configure(pod, container, config);
        }
        return config.build();
    }

    public Set<String> holders() {
        return all.stream().flatMap(allocator -> allocator.holders().stream()).collect(toSet());
    }

    public void release(String podUid) throws IOException {
        for (ResourceAllocator allocator : all) {
            allocator.release(podUid);
        }
    }

    private void reserve(NodePod pod, List<PodContainer> containers) throws IOException, InterruptedException {
        // Asked first, as such a pod may be gone by the time that we find too little.
        boolean moreWillComeFree = holders().stream().anyMatch(uid -> !uid.equals(pod.uid()) && isLeaving.test(uid));
        reserving.lockInterruptibly();
        try {
            Optional<CpuSet> nodes = align(pod, containers);
            for (PodContainer container : containers) {
                for (ResourceAllocator allocator : all) {
                    if (allocator.owes(pod, container)) {
                        allocator.reserve(pod, container, nodes);
                    }
                }
            }
        } catch (AdmissionFailure refusal) {
            throw moreWillComeFree
                    ? new IOException("waiting for pods that are stopping: " + refusal.getMessage(), refusal)
                    : refusal;
        } finally {
            reserving.unlock();
        }
    }

    private Optional<CpuSet> align(NodePod pod, List<PodContainer> containers)
            throws IOException, InterruptedException {
        if (settings.topology() == Placement.TopologyPolicy.NONE) {
            return Optional.empty();
        }
        List<List<TopologyHint>> hints = new ArrayList<>();
        for (ResourceAllocator allocator : all) {
            hints.addAll(allocator.hints(
                    pod,
                    containers.stream()
                            .filter(container -> allocator.owes(pod, container))
                            .toList()));
        }
        return new Alignment(settings.topology(), settings.closestNodes(), machine.get()).choose(hints);
    }

    private List<PodContainer> owed(NodePod pod) {
        return pod.regularContainers()
                .filter(container -> all.stream().anyMatch(allocator -> allocator.owes(pod, container)))
                .toList();
    }
}

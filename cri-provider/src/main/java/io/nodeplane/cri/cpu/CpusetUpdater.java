package io.nodeplane.cri.cpu;

import static java.util.stream.Collectors.toSet;

import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerRuntime;
import io.nodeplane.cri.runtime.Labels;
import io.nodeplane.cri.runtime.RuntimeWatch;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;

/** Moves running containers off the CPUs that have been given out, and back on to those that have come free. */
public final class CpusetUpdater {
    private final RuntimeWatch watch;
    private final ContainerRuntime runtime;
    private final Duration period;
    private final Loop loop = new Loop("update the containers' CPUs", this::update);

    /** By container ID. */
    private final Map<String, CpuSet> written = new ConcurrentHashMap<>();

    private volatile BiFunction<String, String, CpuSet> wanted = (_, _) -> CpuSet.EMPTY;

    public CpusetUpdater(RuntimeWatch watch, ContainerRuntime runtime, Duration period) {
        this.watch = watch;
        this.runtime = runtime;
        this.period = period;
    }

    public void start(CpuManager cpus) {
        wanted = cpus::cpusOf;
        loop.start();
    }

    public void wake() {
        loop.wake();
    }

    private Duration update() throws IOException, InterruptedException {
        List<Cri.Containers.Item> running = watch.freshSnapshot().containers().stream()
                .filter(container ->
                        container.getState() == Cri.ContainerState.RUNNING && container.containsLabels(Labels.POD_UID))
                .toList();
        written.keySet()
                .retainAll(running.stream().map(Cri.Containers.Item::getId).collect(toSet()));
        Job.all(running.stream()
                .<Job.Work>map(container -> () -> update(container))
                .toList());
        return period;
    }

    private void update(Cri.Containers.Item container) throws IOException, InterruptedException {
        CpuSet cpus = wanted.apply(
                container.getLabelsOrThrow(Labels.POD_UID), container.getLabelsOrDefault(Labels.CONTAINER_NAME, ""));
        if (!cpus.equals(written.get(container.getId()))) {
            runtime.resize(
                    container.getId(),
                    Cri.Resources.newBuilder().setCpusetCpus(cpus.toString()).build());
            written.put(container.getId(), cpus);
        }
    }
}

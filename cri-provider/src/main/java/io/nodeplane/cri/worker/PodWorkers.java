package io.nodeplane.cri.worker;

import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.pod.DesiredPod;
import io.nodeplane.agent.pod.ManagedPod;
import io.nodeplane.agent.pod.PodContext;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.provider.ProviderException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The worker of each pod that the agent has handed over. */
public final class PodWorkers {
    private final PodWorkerFactory factory;
    private final PodContext ofOrphans;
    private final Map<String, PodWorker> workers = new ConcurrentHashMap<>();

    public PodWorkers(PodWorkerFactory factory, AgentEvents events, InstantSource clock) {
        this.factory = factory;
        this.ofOrphans = PodContext.standalone(true, List.of(), events, clock);
    }

    /** Does nothing if the pod has a worker. */
    public void add(ManagedPod pod) {
        PodWorker fresh = factory.create(pod, () -> {});
        if (workers.putIfAbsent(pod.uid(), fresh) == null) {
            fresh.start();
        }
    }

    public void update(String uid) throws ProviderException {
        get(uid).update();
    }

    public void stop(String uid, Duration grace) throws ProviderException {
        get(uid).stop(grace);
    }

    /** Returns once nothing is left of the pod. An orphan gets a worker for that. */
    public void erase(String uid) throws ProviderException, InterruptedException {
        if (!workers.containsKey(uid) && PodFolders.isUid(uid)) {
            add(new ManagedPod(DesiredPod.toRemove(NodePod.orphan(uid, "", "")), ofOrphans, () -> {}));
        }
        get(uid).erase();
        workers.remove(uid);
    }

    public PodWorker get(String uid) throws ProviderException {
        return Optional.ofNullable(workers.get(uid))
                .orElseThrow(() -> ProviderException.absent("pod " + uid + " is not on this node"));
    }

    /** The workers of all pods but orphans. */
    public List<PodWorker> all() {
        return workers.values().stream()
                .filter(worker -> !worker.report().pod().containers().isEmpty())
                .toList();
    }

    /** Whether the pod is stopping, or has no worker. */
    public boolean isLeaving(String uid) {
        return Optional.ofNullable(workers.get(uid)).map(PodWorker::isLeaving).orElse(true);
    }

    /** Has every volume that is waiting tried again at once. */
    public void refreshVolumes() {
        workers.values().forEach(PodWorker::refreshVolumes);
    }

    /** Wakes every worker, after a change that affects all pods. */
    public void wakeAll() {
        workers.values().forEach(PodWorker::wake);
    }

    public void podChanged(String uid) {
        Optional.ofNullable(workers.get(uid)).ifPresent(PodWorker::wake);
    }
}

package io.nodeplane.agent.pod;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.admission.Admission;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.admission.UnsupportedFields;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.plan.PendingReason;
import io.nodeplane.agent.plan.PodTermination;
import io.nodeplane.agent.source.ApiPods;
import io.nodeplane.agent.source.PodSource;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Resizes;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.client.ApiClient;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives each pod that a source lists a worker, whether admitted or refused, and tells all other workers to remove their
 * pods.
 */
public final class PodManager {
    private static final Logger log = LoggerFactory.getLogger(PodManager.class);
    private static final Duration PERIOD = Duration.ofMinutes(1);

    private final PodWorkerFactory factory;
    private final AgentEvents events;
    private final InstantSource clock;
    private final NodeRegistration registration;
    private final BiFunction<Node, List<NodePod>, Admission> admissions;
    private final OrphanFinder remains;
    private final Optional<MirrorPods> mirrors;
    private final Loop loop = new Loop("reconcile the pods", this::reconcile);
    private final OrphanCollector orphanCollector;
    private final Map<String, PodWorker> workers = new ConcurrentHashMap<>();

    /** The UIDs of the pods that could not be handed to a worker, and whose failure has been reported. */
    private final Set<String> failed = new HashSet<>();

    /** The pods that each critical pod has preempted, by its UID. */
    private final Map<String, List<PodWorker>> victims = new HashMap<>();

    private final CompletableFuture<Void> allReadOnce = new CompletableFuture<>();

    private volatile List<PodSource> sources = List.of();
    private volatile boolean allRead;
    private volatile Instant lastRound;

    /** @param admissions gives the rules of admission, for a Node and the pods that are active on it */
    public PodManager(
            PodWorkerFactory factory,
            NodeRegistration registration,
            BiFunction<Node, List<NodePod>, Admission> admissions,
            OrphanFinder remains,
            Optional<ApiClient> api,
            AgentEvents events,
            InstantSource clock) {
        this.factory = factory;
        this.events = events;
        this.clock = clock;
        this.lastRound = clock.instant();
        this.registration = registration;
        this.admissions = admissions;
        this.remains = remains;
        this.mirrors = api.map(MirrorPods::new);
        this.orphanCollector = new OrphanCollector(remains, () -> Set.copyOf(workers.keySet()), loop::wake);
    }

    /** Each source must call {@link #wake} when it changes. */
    public void start(List<PodSource> all) {
        sources = all;
        mirrors.ifPresent(MirrorPods::start);
        loop.start();
        orphanCollector.start();
    }

    public void wake() {
        loop.wake();
    }

    public boolean allSourcesRead() {
        return allRead;
    }

    /** The listener runs once, when every source has been read and each of their pods has a worker. It must not block. */
    public void onAllSourcesRead(Runnable listener) {
        var _ = allReadOnce.thenRun(listener);
    }

    /** Whether the pod is stopping, or no source has it. */
    public boolean isLeaving(String uid) {
        return Optional.ofNullable(workers.get(uid)).map(PodWorker::isLeaving).orElse(true);
    }

    /** Has every volume that is waiting tried again at once. */
    public void refreshVolumes() {
        workers.values().forEach(PodWorker::refreshVolumes);
    }

    public Instant lastRound() {
        return lastRound;
    }

    /** The workers of the pods that a source lists, or did until a moment ago. */
    public List<PodWorker> workers() {
        return workers.values().stream()
                .filter(worker -> !worker.desired().pod().containers().isEmpty())
                .toList();
    }

    /** Finds a pod's worker by name. If two pods have the name, prefers the one that a source still lists. */
    public Optional<PodWorker> find(String namespace, String name) {
        return workers().stream()
                .filter(worker -> worker.desired().pod().namespace().equals(namespace)
                        && worker.desired().pod().name().equals(name))
                .min(comparing(worker -> worker.desired().gone()));
    }

    /** Wakes every worker, after a change that affects all pods. */
    public void wakeAll() {
        workers.values().forEach(PodWorker::wake);
        loop.wake();
        orphanCollector.wake();
    }

    public void podChanged(String uid) {
        Optional.ofNullable(workers.get(uid)).ifPresent(PodWorker::wake);
    }

    private Duration reconcile() throws InterruptedException {
        lastRound = clock.instant();
        if (remains.runtime().health().version().isEmpty()) {
            return PERIOD; // Admission must know which pods are running already.
        }
        List<PodSource.Listing> listings =
                sources.stream().flatMap(source -> source.listing().stream()).toList();
        Map<Boolean, List<NodePod>> byMirror = listings.stream()
                .flatMap(listing -> listing.pods().stream())
                .collect(Collectors.partitioningBy(NodePod::isMirror));
        List<NodePod> copies = byMirror.getOrDefault(true, List.of());
        List<NodePod> wanted = StaticUids.settle(byMirror.getOrDefault(false, List.of()), this::holderOf);
        Set<String> uids = wanted.stream().map(NodePod::uid).collect(toSet());

        workers.values().removeIf(PodWorker::isErased);
        failed.retainAll(uids);
        victims.keySet().retainAll(uids);
        workers.forEach((uid, worker) -> {
            if (!uids.contains(uid)) {
                worker.follow(DesiredPod.toRemove(worker.desired().pod()));
            }
        });
        for (NodePod pod : inOrderOfAdmission(wanted)) {
            try {
                direct(pod, pod.isStatic() ? MirrorPods.mirrorOf(pod, copies) : Optional.of(pod.object()));
            } catch (RuntimeException e) {
                if (failed.add(pod.uid())) {
                    log.warn("Pod {} is left as it is: {}", pod, Failures.describe(e));
                    PendingReason bug = PendingReason.ofBug(Failures.describe(e));
                    events.about(pod).warning(bug.reason(), bug.message());
                }
            }
        }

        allRead = listings.size() == sources.size();
        boolean whole = allRead && listings.stream().allMatch(PodSource.Listing::whole);
        orphanCollector.sourcesAre(allRead, whole);
        if (allRead) {
            orphanCollector.takeOrphans().stream()
                    .filter(orphan -> !uids.contains(orphan.uid()))
                    .forEach(this::remove);
            allReadOnce.complete(null);
        }
        if (mayMirror()) {
            mirrors.ifPresent(target -> target.want(new MirrorPods.Wanted(
                    wanted.stream().filter(NodePod::isStatic).toList(), copies, whole, registration.current())));
        }
        return PERIOD;
    }

    /** Pods that are already running come first, so that a new pod cannot take their resources. */
    private List<NodePod> inOrderOfAdmission(List<NodePod> pods) {
        return pods.stream()
                .sorted(comparing((NodePod pod) -> !isUnderWay(pod))
                        // The API writes every time in UTC and whole seconds, so the text sorts as the time does.
                        .thenComparing(pod -> requireNonNullElse(pod.metadata().getCreationTimestamp(), "")))
                .toList();
    }

    /** Mirroring needs the list of existing mirror pods, and a registered Node to own new ones. */
    private boolean mayMirror() {
        return sources.stream()
                        .anyMatch(source ->
                                source instanceof ApiPods && source.listing().isPresent())
                && registration.current().getMetadata().getUid() != null;
    }

    private void direct(NodePod pod, Optional<Pod> inApi) throws InterruptedException {
        PodWorker worker = workers.get(pod.uid());
        if (worker != null) {
            // A restored manifest waits until its earlier pod is erased, and then starts afresh.
            if (mayStartAgain(pod, worker)) {
                worker.follow(DesiredPod.toRemove(worker.desired().pod()));
            } else if (!worker.desired().gone()) {
                worker.follow(desiredFor(pod, worker.desired().pod(), inApi));
            }
            return;
        }
        if (pod.isStatic()) {
            remains.earlierVersionsOf(pod).forEach(this::remove);
        }
        boolean underWay = isUnderWay(pod);
        worker = factory.create(desiredFor(pod, underWay ? Resizes.asReported(pod) : pod, inApi), loop::wake);
        if (!NodePod.isTerminal(pod.status()) && !pod.isDeleted()) {
            try {
                admit(pod, underWay, worker);
            } catch (RuntimeException e) {
                worker.hold(PendingReason.ofBug(Failures.describe(e)));
            }
        }
        workers.put(pod.uid(), worker);
        worker.start();
    }

    /** Nothing replaces a static pod that was ended for a shutdown which did not come. */
    private boolean mayStartAgain(NodePod pod, PodWorker worker) {
        return pod.isStatic()
                && PodTermination.isByShutdown(worker.report().status())
                && !admission(pod, registration.current()).shuttingDown();
    }

    private void admit(NodePod pod, boolean underWay, PodWorker worker) throws InterruptedException {
        if (underWay) {
            admission(pod, registration.current()).objection(pod).ifPresent(worker::refuseAtNextStart);
        } else {
            refusal(pod).ifPresent(worker::refuse);
        }
        if (worker.wasEnded()) {
            return;
        }
        List<String> unsupported =
                UnsupportedFields.in(pod, remains.runtime().health().features());
        if (!unsupported.isEmpty()) {
            worker.hold(PendingReason.of(AdmissionFailure.unsupported(unsupported)));
        } else if (!underWay) {
            preemptFor(pod, worker);
        }
    }

    private void preemptFor(NodePod pod, PodWorker worker) {
        List<PodWorker> chosen = admission(pod, registration.current()).victimsOf(pod).stream()
                .map(victim -> requireNonNull(workers.get(victim.uid())))
                .toList();
        if (!chosen.isEmpty()) {
            chosen.forEach(victim ->
                    victim.end(PodTermination.preempted(victim.desired().pod())));
            victims.put(pod.uid(), chosen);
            worker.follow(desiredFor(pod, pod, worker.desired().inApi()));
        }
    }

    private DesiredPod desiredFor(NodePod pod, NodePod granted, Optional<Pod> inApi) {
        Optional<Admission.HeldResize> held = Resizes.between(granted, pod)
                ? admission(pod, registration.current()).holdResize(pod)
                : Optional.empty();
        boolean preempting = victims.getOrDefault(pod.uid(), List.of()).stream().anyMatch(PodWorker::isActive);
        boolean blocked = pod.isStatic()
                && workers.values().stream()
                        .anyMatch(other -> other.desired().gone()
                                && other.isActive()
                                && other.desired().pod().toString().equals(pod.toString()));
        return new DesiredPod(
                held.isPresent() ? Resizes.heldAt(granted, pod) : pod, inApi, held, false, blocked || preempting);
    }

    /** A refusal is final, so it is checked against a fresh Node: our watch may be behind the scheduler's. */
    private Optional<AdmissionFailure> refusal(NodePod pod) throws InterruptedException {
        Optional<AdmissionFailure> refusal =
                admission(pod, registration.current()).refusal(pod);
        return refusal.isEmpty() || pod.isStatic()
                ? refusal
                : admission(pod, registration.fresh()).refusal(pod);
    }

    private Admission admission(NodePod candidate, Node node) {
        List<NodePod> active = workers.values().stream()
                .filter(worker -> worker.isActive() && !worker.desired().gone())
                .filter(worker -> !worker.wasEndedBy(PodTermination.Cause.REFUSAL)
                        && !worker.wasEndedBy(PodTermination.Cause.PREEMPTION))
                .filter(worker -> !worker.isHeldByABug())
                .map(worker -> worker.desired().pod())
                .filter(pod -> !pod.uid().equals(candidate.uid()) && !NodePod.isTerminal(pod.status()))
                .toList();
        return admissions.apply(node, active);
    }

    private Optional<String> holderOf(String uid) {
        return Optional.ofNullable(workers.get(uid))
                .map(worker -> worker.desired().pod().toString())
                .or(() -> remains.holderOf(uid));
    }

    private boolean isUnderWay(NodePod pod) {
        return holderOf(pod.uid()).isPresent()
                || !pod.status().getContainerStatuses().isEmpty();
    }

    private void remove(NodePod orphan) {
        if (!workers.containsKey(orphan.uid())) {
            log.info("Removing what is left of pod {}, which no source has", orphan);
            PodWorker worker = factory.create(DesiredPod.toRemove(orphan), loop::wake);
            workers.put(orphan.uid(), worker);
            worker.start();
        }
    }
}

package io.nodeplane.agent.pod;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.nodeplane.agent.admission.Admission;
import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.source.ApiPods;
import io.nodeplane.agent.source.PodSource;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Resizes;
import io.nodeplane.agent.status.PendingReason;
import io.nodeplane.agent.status.PodTermination;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.provider.PodProvider;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives each pod that a source lists a driver, whether admitted or refused, and tells all other drivers to remove their
 * pods.
 */
public final class PodManager {
    private static final Logger log = LoggerFactory.getLogger(PodManager.class);
    private static final Duration PERIOD = Duration.ofMinutes(1);

    private final PodProvider provider;
    private final PodContext context;

    private final NodeRegistration registration;
    private final BiFunction<Node, List<NodePod>, Admission> admissions;
    private final ProviderInventory inventory;
    private final Optional<MirrorPods> mirrors;
    private final Loop loop = new Loop("reconcile the pods", this::reconcile);

    private final Map<String, PodDriver> drivers = new ConcurrentHashMap<>();

    /** The UIDs of the pods that could not be handed to a driver, and whose failure has been reported. */
    private final Set<String> failed = new HashSet<>();

    /** The pods that each critical pod has preempted, by its UID. */
    private final Map<String, List<PodDriver>> victims = new HashMap<>();

    private final CompletableFuture<Void> allReadOnce = new CompletableFuture<>();

    private volatile List<PodSource> sources = List.of();

    private volatile Instant lastRound;

    /**
     * Starts nothing.
     *
     * @param providerIsUp whether the provider has started and has described the Node
     * @param admissions gives the rules of admission, for a Node and the pods that are active on it
     */
    public PodManager(
            PodProvider provider,
            BooleanSupplier providerIsUp,
            PodContext context,
            NodeRegistration registration,
            BiFunction<Node, List<NodePod>, Admission> admissions) {
        this.provider = provider;
        this.context = context;
        this.lastRound = context.clock().instant();
        this.registration = registration;
        this.admissions = admissions;
        this.mirrors = context.api().map(MirrorPods::new);
        this.inventory = new ProviderInventory(provider, providerIsUp, drivers.keySet(), loop::wake);
    }

    /** Each source must call {@link #wake} when it changes. */
    public void start(List<PodSource> all) {
        sources = all;
        mirrors.ifPresent(MirrorPods::start);
        loop.start();
        inventory.start();
    }

    public void wake() {
        loop.wake();
    }

    public boolean allSourcesRead() {
        return allReadOnce.isDone();
    }

    /** The listener runs once, when every source has been read and each of their pods has a driver. It must not block. */
    public void onAllSourcesRead(Runnable listener) {
        var _ = allReadOnce.thenRun(listener);
    }

    public Instant lastRound() {
        return lastRound;
    }

    /** The pods that a source lists, or did until a moment ago, each with its newest status. They must not be changed. */
    public List<Pod> pods() {
        return described()
                .map(driver -> {
                    NodePod pod = driver.desired().pod();
                    return new Pod("v1", "Pod", pod.metadata(), pod.spec(), driver.status());
                })
                .toList();
    }

    /** Finds a pod by name. If two have the name, prefers the one that a source still lists. */
    public Optional<NodePod> find(String namespace, String name) {
        return described()
                .map(PodDriver::desired)
                .filter(desired -> desired.pod().namespace().equals(namespace)
                        && desired.pod().name().equals(name))
                .min(comparing(DesiredPod::gone))
                .map(DesiredPod::pod);
    }

    /** Call when the provider's health, or what it says of the Node, has changed. */
    public void providerChanged() {
        loop.wake();
        inventory.wake();
    }

    public void refreshStatuses() {
        drivers.values().forEach(PodDriver::changed);
    }

    /** All drivers but those of orphans, which have no spec. */
    private Stream<PodDriver> described() {
        return drivers.values().stream()
                .filter(driver -> !driver.desired().pod().containers().isEmpty());
    }

    private Duration reconcile() throws InterruptedException {
        lastRound = context.clock().instant();
        if (!inventory.isListed()) {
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

        drivers.values().removeIf(PodDriver::isErased);
        failed.retainAll(uids);
        victims.keySet().retainAll(uids);
        drivers.forEach((uid, driver) -> {
            if (!uids.contains(uid)) {
                driver.pod().follow(DesiredPod.toRemove(driver.desired().pod()));
            }
        });
        for (NodePod pod : inOrderOfAdmission(wanted)) {
            try {
                direct(pod, pod.isStatic() ? MirrorPods.mirrorOf(pod, copies) : Optional.of(pod.object()));
            } catch (IOException | RuntimeException e) {
                if (failed.add(pod.uid())) {
                    log.warn("Pod {} is left as it is: {}", pod, Failures.describe(e));
                    PendingReason bug = PendingReason.ofBug(Failures.describe(e));
                    context.events().about(pod).warning(bug.reason(), bug.message());
                }
            }
        }

        boolean allRead = listings.size() == sources.size();
        boolean whole = allRead && listings.stream().allMatch(PodSource.Listing::whole);
        // Only now, or a start while the API server is down would wipe the node.
        if (allRead) {
            inventory.orphans(uids, whole).forEach(this::remove);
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

    private void direct(NodePod pod, Optional<Pod> inApi) throws IOException, InterruptedException {
        PodDriver driver = drivers.get(pod.uid());
        if (driver != null) {
            // A restored manifest waits until its earlier pod is erased, and then starts afresh.
            if (mayStartAgain(pod, driver)) {
                driver.pod().follow(DesiredPod.toRemove(driver.desired().pod()));
            } else if (!driver.desired().gone()) {
                driver.pod().follow(desiredFor(pod, driver.desired().pod(), inApi));
            }
            return;
        }
        if (pod.isStatic()) {
            inventory.earlierVersionsOf(pod).forEach(this::remove);
        }
        boolean underWay = isUnderWay(pod);
        driver = driverFor(desiredFor(pod, underWay ? Resizes.asReported(pod) : pod, inApi));
        if (!NodePod.isTerminal(pod.status()) && !pod.isDeleted()) {
            try {
                admit(pod, underWay, driver);
            } catch (RuntimeException e) {
                driver.pod().holdFor(PendingReason.ofBug(Failures.describe(e)));
            }
        }
        drivers.put(pod.uid(), driver);
        driver.start();
    }

    /** Nothing replaces a static pod that was ended for a shutdown which did not come. */
    private boolean mayStartAgain(NodePod pod, PodDriver driver) {
        return pod.isStatic()
                && PodTermination.isByShutdown(driver.status())
                && !admission(pod, registration.current()).shuttingDown();
    }

    private void admit(NodePod pod, boolean underWay, PodDriver driver) throws IOException, InterruptedException {
        if (underWay) {
            admission(pod, registration.current()).objection(pod).ifPresent(driver.pod()::refuseAtNextStart);
            return;
        }
        Optional<AdmissionFailure> refusal = refusal(pod);
        if (refusal.isPresent()) {
            driver.pod().refuse(refusal.get());
        } else {
            preemptFor(pod, driver);
        }
    }

    private void preemptFor(NodePod pod, PodDriver driver) throws IOException, InterruptedException {
        List<PodDriver> chosen = admission(pod, registration.current()).victimsOf(pod).stream()
                .map(victim -> requireNonNull(drivers.get(victim.uid())))
                .toList();
        if (!chosen.isEmpty() && provider.unsupported(pod.object()).isEmpty()) {
            chosen.forEach(victim ->
                    victim.pod().end(PodTermination.preempted(victim.desired().pod())));
            victims.put(pod.uid(), chosen);
            driver.pod().follow(desiredFor(pod, pod, driver.desired().inApi()));
        }
    }

    private DesiredPod desiredFor(NodePod pod, NodePod granted, Optional<Pod> inApi) {
        Optional<Admission.HeldResize> held = Resizes.between(granted, pod)
                ? admission(pod, registration.current()).holdResize(pod)
                : Optional.empty();
        boolean preempting = victims.getOrDefault(pod.uid(), List.of()).stream().anyMatch(PodDriver::isActive);
        boolean blocked = pod.isStatic()
                && drivers.values().stream()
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
        List<NodePod> active = drivers.values().stream()
                .filter(driver -> driver.isActive() && !driver.desired().gone())
                .filter(driver -> takesUpRoom(driver.pod()))
                .map(driver -> driver.desired().pod())
                .filter(pod -> !pod.uid().equals(candidate.uid()) && !NodePod.isTerminal(pod.status()))
                .toList();
        return admissions.apply(node, active);
    }

    /** Counting a pod whose admission a bug has broken would break the admission of every later pod too. */
    private static boolean takesUpRoom(ManagedPod pod) {
        return pod.ending()
                        .map(PodTermination::cause)
                        .filter(cause ->
                                cause == PodTermination.Cause.REFUSAL || cause == PodTermination.Cause.PREEMPTION)
                        .isEmpty()
                && pod.hold().filter(PendingReason::isBug).isEmpty();
    }

    private Optional<String> holderOf(String uid) {
        return Optional.ofNullable(drivers.get(uid))
                .map(driver -> driver.desired().pod().toString())
                .or(() -> inventory.holderOf(uid));
    }

    private boolean isUnderWay(NodePod pod) {
        return holderOf(pod.uid()).isPresent()
                || !pod.status().getContainerStatuses().isEmpty();
    }

    private void remove(NodePod orphan) {
        if (!drivers.containsKey(orphan.uid())) {
            log.info("Removing what is left of pod {}, which no source has", orphan);
            PodDriver driver = driverFor(DesiredPod.toRemove(orphan));
            drivers.put(orphan.uid(), driver);
            driver.start();
        }
    }

    private PodDriver driverFor(DesiredPod desired) {
        return new PodDriver(desired, inventory.claim(desired.pod().uid()), provider, context, loop::wake);
    }
}

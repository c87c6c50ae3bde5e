package io.nodeplane.cri.probe;

import static java.util.stream.Collectors.toMap;

import io.fabric8.kubernetes.api.model.Probe;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.cri.plan.ContainerView;
import io.nodeplane.cri.plan.PodView;
import io.nodeplane.cri.plan.ProbeResults;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Keeps the probes of one pod's running containers going. Only the pod's worker calls it. */
public final class PodProbes {
    private record Key(String containerId, Prober.Kind kind) {}

    private final HandlerRunner handlers;
    private final InstantSource clock;
    private final AgentEvents events;
    private final Runnable listener;
    private final Map<Key, Prober> probers = new HashMap<>();

    /** The listener is called for each new probe result, and must not block. */
    public PodProbes(HandlerRunner handlers, AgentEvents events, Runnable listener, InstantSource clock) {
        this.clock = clock;
        this.handlers = handlers;
        this.events = events;
        this.listener = listener;
    }

    /** The probe results, by container ID. */
    public Map<String, ProbeResults> verdicts() {
        return probers.keySet().stream()
                .map(Key::containerId)
                .distinct()
                .collect(toMap(
                        id -> id,
                        id -> new ProbeResults(
                                verdict(id, Prober.Kind.STARTUP),
                                verdict(id, Prober.Kind.LIVENESS),
                                verdict(id, Prober.Kind.READINESS))));
    }

    /** While a pod is ending only its readiness still matters. */
    public void follow(PodView view, String ip, boolean ending) {
        Set<String> running = new HashSet<>();
        for (ContainerView container : view.containers()) {
            container.running().filter(_ -> !container.notes().inHook()).ifPresent(attempt -> {
                running.add(attempt.id());
                PodContainer podContainer = container.podContainer();
                Prober.Subject subject = new Prober.Subject(
                        new ProbeTarget(attempt.id(), podContainer.spec(), ip),
                        new ProbeMetrics.Owner(
                                podContainer.name(),
                                view.pod().namespace(),
                                view.pod().name(),
                                view.pod().uid()),
                        attempt.started(),
                        events.about(view.pod(), podContainer),
                        listener);
                for (Prober.Kind kind : Prober.Kind.values()) {
                    boolean due = container.hasStarted() != (kind == Prober.Kind.STARTUP);
                    keep(new Key(attempt.id(), kind), due && (!ending || kind == Prober.Kind.READINESS), subject);
                }
            });
        }
        probers.entrySet().removeIf(entry -> {
            boolean gone = !running.contains(entry.getKey().containerId());
            if (gone) {
                entry.getValue().close();
            }
            return gone;
        });
    }

    private void keep(Key key, boolean wanted, Prober.Subject subject) {
        Probe probe = key.kind().of(subject.target().spec());
        Prober existing = probers.get(key);
        if (existing != null && !wanted) {
            existing.stop();
        } else if (existing == null && wanted && probe != null) {
            Prober prober = new Prober(handlers, key.kind(), probe, subject, clock);
            probers.put(key, prober);
            prober.start();
        }
    }

    private Optional<Boolean> verdict(String containerId, Prober.Kind kind) {
        return Optional.ofNullable(probers.get(new Key(containerId, kind))).flatMap(Prober::verdict);
    }
}

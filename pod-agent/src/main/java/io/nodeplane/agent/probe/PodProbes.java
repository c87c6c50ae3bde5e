package io.nodeplane.agent.probe;

import java.time.InstantSource;
import static java.util.stream.Collectors.toMap;

import io.fabric8.kubernetes.api.model.Probe;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.plan.ContainerView;
import io.nodeplane.agent.plan.PodView;
import io.nodeplane.agent.plan.Verdicts;
import io.nodeplane.agent.spec.Member;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Keeps the probes of one pod's running containers going. Only the pod's worker calls it. */
public final class PodProbes {
    private record Key(String runId, Prober.Kind kind) {}

    private final Checks checks;
    private final InstantSource clock;
    private final Events events;
    private final Runnable listener;
    private final Map<Key, Prober> probers = new HashMap<>();

    /** The listener hears of each new verdict, and must not block. */
    public PodProbes(Checks checks, Events events, Runnable listener, InstantSource clock) {
        this.clock = clock;
        this.checks = checks;
        this.events = events;
        this.listener = listener;
    }

    /** By run ID. */
    public Map<String, Verdicts> verdicts() {
        return probers.keySet().stream()
                .map(Key::runId)
                .distinct()
                .collect(toMap(
                        id -> id,
                        id -> new Verdicts(
                                verdict(id, Prober.Kind.STARTUP),
                                verdict(id, Prober.Kind.LIVENESS),
                                verdict(id, Prober.Kind.READINESS))));
    }

    /** While a pod is ending only its readiness still matters. */
    public void follow(PodView view, String ip, boolean ending) {
        Set<String> running = new HashSet<>();
        for (ContainerView container : view.containers()) {
            container.running().filter(_ -> !container.notes().inHook()).ifPresent(run -> {
                running.add(run.id());
                Member member = container.member();
                Prober.Subject subject = new Prober.Subject(
                        new Target(run.id(), member.spec(), ip),
                        run.started(),
                        events.about(view.pod(), member),
                        listener);
                for (Prober.Kind kind : Prober.Kind.values()) {
                    boolean due = container.hasStarted() != (kind == Prober.Kind.STARTUP);
                    keep(new Key(run.id(), kind), due && (!ending || kind == Prober.Kind.READINESS), subject);
                }
            });
        }
        probers.entrySet().removeIf(entry -> {
            boolean gone = !running.contains(entry.getKey().runId());
            if (gone) {
                entry.getValue().stop();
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
            Prober prober = new Prober(checks, key.kind(), probe, subject, clock);
            probers.put(key, prober);
            prober.start();
        }
    }

    private Optional<Boolean> verdict(String runId, Prober.Kind kind) {
        return Optional.ofNullable(probers.get(new Key(runId, kind))).flatMap(Prober::verdict);
    }
}

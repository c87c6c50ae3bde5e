package io.nodeplane.agent.node;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseSpec;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The node's heartbeat. It has its own thread and waits for no other part, so nothing else can stall it. */
public final class NodeLease {
    private static final Logger log = LoggerFactory.getLogger(NodeLease.class);
    private static final String LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
    private static final Duration RETRY = Duration.ofSeconds(1);

    private final ApiClient api;
    private final String name;
    private final Duration duration;
    private final NodeRegistration record;
    private Optional<Lease> held = Optional.empty();

    public NodeLease(ApiClient api, AgentSettings.Identity identity, NodeRegistration record) {
        this.api = api;
        this.name = record.name();
        this.duration = identity.lease();
        this.record = record;
    }

    public void start(Thread.Builder threads) {
        threads.name("node-lease").start(this::beat);
    }

    private void beat() {
        boolean failing = false;
        try {
            while (true) {
                try {
                    Thread.sleep(renew() ? duration.dividedBy(4) : RETRY.dividedBy(4));
                    failing = false;
                } catch (IOException | RuntimeException e) {
                    if (!failing) {
                        log.warn("Cannot renew the Node's lease, will retry: {}", Failures.describe(e));
                    }
                    failing = true;
                    held = Optional.empty();
                    Thread.sleep(RETRY);
                }
            }
        } catch (InterruptedException _) {
            // Nothing interrupts this thread.
        }
    }

    /** False while there is no Node to own the lease. */
    private boolean renew() throws IOException, InterruptedException {
        Optional<Node> node = record.known();
        if (node.isEmpty()) {
            return false;
        }
        String path = LEASES + ApiClient.path("/%s", name);
        Optional<Lease> existing = held.isPresent() ? held : api.find(path, Lease.class);
        Lease lease = new Lease();
        lease.setMetadata(existing.map(Lease::getMetadata).orElseGet(ObjectMeta::new));
        lease.getMetadata().setName(name);
        lease.getMetadata()
                .setOwnerReferences(List.of(new OwnerReference(
                        "v1", null, null, "Node", name, node.get().getMetadata().getUid())));
        lease.setSpec(new LeaseSpec());
        lease.getSpec().setHolderIdentity(name);
        lease.getSpec().setLeaseDurationSeconds((int) duration.toSeconds());
        lease.getSpec().setRenewTime(ZonedDateTime.now(ZoneOffset.UTC));
        held = Optional.of(
                existing.isPresent() ? api.put(path, lease, Lease.class) : api.post(LEASES, lease, Lease.class));
        return true;
    }
}

package io.nodeplane.agent.node;

import static io.nodeplane.document.Unset.or;
import static java.util.Objects.requireNonNullElseGet;
import static java.util.stream.Collectors.toSet;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.agent.time.Times;
import io.nodeplane.kube.client.ApiException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Writes the Node's status when it differs from the server's copy, and otherwise now and then. */
public final class NodeReporter {
    private final AgentSettings.Identity identity;
    private final InstantSource clock;
    private final NodeRegistration record;
    private final Supplier<Optional<NodeStatusBuilder>> facts;
    private final VolumesInUse volumesInUse;

    private final AgentEvents.About events;
    private final Loop loop = new Loop("report the Node's status", this::report);
    private Optional<NodeStatusBuilder> reported = Optional.empty();
    private Instant reportedAt = Instant.EPOCH;

    private boolean cordoned;

    /** There are no facts until the provider has been checked once. */
    public NodeReporter(
            AgentSettings.Identity identity,
            NodeRegistration record,
            Supplier<Optional<NodeStatusBuilder>> facts,
            VolumesInUse volumesInUse,
            AgentEvents.About events,
            InstantSource clock) {
        this.volumesInUse = volumesInUse;
        this.clock = clock;
        this.identity = identity;
        this.record = record;
        this.facts = facts;

        this.events = events;
    }

    public void start() {
        loop.start();
    }

    public void wake() {
        loop.wake();
    }

    private Duration report() throws IOException, InterruptedException {
        NodeStatusBuilder now = facts.get().orElse(null);
        if (now == null) {
            return identity.checkPeriod(); // A restart must not make the Node NotReady for a moment.
        }
        record.register(now.over(new NodeStatus(), clock.instant()));
        Optional<Node> known = record.known();
        Node node = known.isPresent() ? known.get() : record.read();
        try {
            write(record.keepPlatformLabels(node), now);
        } catch (ApiException e) {
            if (!e.isConflict()) {
                throw e;
            }
            write(record.read(), now);
        }
        if (cordoned != Boolean.TRUE.equals(node.getSpec().getUnschedulable())) {
            cordoned = !cordoned;
            announce(cordoned ? "NodeNotSchedulable" : "NodeSchedulable");
        }
        return identity.checkPeriod();
    }

    private void write(Node node, NodeStatusBuilder now) throws IOException, InterruptedException {
        Instant time = clock.instant();
        NodeStatus old = requireNonNullElseGet(node.getStatus(), NodeStatus::new);
        NodeStatus status = now.over(old, time);
        status.setVolumesInUse(volumesInUse.toWrite(old.getVolumesInUse()));
        if (status.equals(old) && reportedAt.plus(identity.reportPeriod()).isAfter(time)) {
            volumesInUse.wasWritten(status.getVolumesInUse());
            return;
        }
        Set<String> ours = now.conditions().stream().map(NodeCondition::getType).collect(toSet());
        status.getConditions().stream()
                .filter(condition -> ours.contains(condition.getType()))
                .forEach(condition -> condition.setLastHeartbeatTime(Times.stamp(time)));
        record.writeStatus(node, status);
        volumesInUse.wasWritten(status.getVolumesInUse());
        String bootId = status.getNodeInfo().getBootID();
        if (old.getNodeInfo() != null
                && !or(old.getNodeInfo().getBootID(), bootId).equals(bootId)) {
            events.warning("Rebooted", "Node " + record.name() + " has been rebooted, boot id: " + bootId);
        }
        Set<String> before = reported.stream()
                .flatMap(facts -> facts.conditions().stream())
                .map(NodeCondition::getReason)
                .collect(toSet());
        for (NodeCondition condition : now.conditions()) {
            if (!before.contains(condition.getReason())) {
                announce(condition.getReason().replace("Kubelet", "Node"));
            }
        }
        reported = Optional.of(now);
        reportedAt = time;
    }

    private void announce(String reason) {
        events.normal(reason, "Node " + record.name() + " status is now: " + reason);
    }
}

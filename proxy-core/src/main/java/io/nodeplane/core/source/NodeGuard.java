package io.nodeplane.core.source;

import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.cluster.Node;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the first sync back until the Node is usable, and ends the process when the Node's identity changes.
 *
 * <p>kube-proxy exits on those changes too. The rules stay in place, and the restart adopts them. Beside the pod agent, which makes the Node itself and must not be stopped, there is no exit and the engine follows the change.
 */
public final class NodeGuard implements Consumer<List<ClusterEvent>> {
    private static final Logger log = LoggerFactory.getLogger(NodeGuard.class);
    private static final Duration POD_CIDR_WAIT = Duration.ofMinutes(5);

    private final String nodeName;
    private final boolean needsPodCidrs;
    private final Set<IpFamily> families;
    private final Consumer<List<ClusterEvent>> next;
    private final Optional<Consumer<String>> exit;
    private final CountDownLatch listed = new CountDownLatch(1);
    private final CountDownLatch hasPodCidrs = new CountDownLatch(1);
    private @Nullable Node known;

    public NodeGuard(
            ProxySettings settings,
            Set<IpFamily> families,
            Consumer<List<ClusterEvent>> next,
            Optional<Consumer<String>> exit) {
        this.nodeName = settings.nodeName();
        this.needsPodCidrs = settings.localDetector() instanceof LocalDetector.NodeCidr;
        this.families = families;
        this.next = next;
        this.exit = exit;
    }

    @Override
    public synchronized void accept(List<ClusterEvent> events) {
        for (ClusterEvent event : events) {
            Optional<String> reason = reasonToExit(event);
            if (reason.isPresent() && exit.isPresent()) {
                exit.get().accept("Node " + nodeName + " " + reason.get());
                return;
            }
        }
        next.accept(events);
        events.forEach(this::note);
    }

    /**
     * Waits for the Node's pod CIDRs if the NodeCIDR detector needs them, or masquerading would change when they came.
     */
    public void awaitUsableNode() throws InterruptedException, IOException {
        listed.await();
        if (needsPodCidrs && hasPodCidrs.getCount() > 0) {
            log.info("Waiting for Node {} to get its podCIDRs", nodeName);
            if (exit.isEmpty()) {
                hasPodCidrs.await();
            } else if (!hasPodCidrs.await(POD_CIDR_WAIT.toSeconds(), TimeUnit.SECONDS)) {
                throw new IOException("Node " + nodeName
                        + " has no podCIDRs; have the controller manager allocate them, or change --detect-local-mode");
            }
        }
    }

    /** Whether {@link #awaitUsableNode} would return at once. */
    public boolean isUsable() {
        return listed.getCount() == 0 && (!needsPodCidrs || hasPodCidrs.getCount() == 0);
    }

    private void note(ClusterEvent event) {
        if (event instanceof ClusterEvent.NodeSet(Node node)) {
            known = node;
            if (!node.podCidrs().isEmpty()) {
                hasPodCidrs.countDown();
            }
        } else if (event instanceof ClusterEvent.Listed) {
            if (known == null && exit.isPresent()) {
                log.warn(
                        "There is no Node named {}, so no endpoint may count as local; check --hostname-override",
                        nodeName);
            }
            listed.countDown();
        }
    }

    private Optional<String> reasonToExit(ClusterEvent event) {
        if (event instanceof ClusterEvent.NodeGone) {
            return Optional.of("was deleted; exiting");
        }
        if (!(event instanceof ClusterEvent.NodeSet(Node node))) {
            return Optional.empty();
        }
        if (!node.addresses().isEmpty()
                && !families.contains(node.addresses().getFirst().family())) {
            return Optional.of("has the primary address " + node.addresses().getFirst()
                    + ", whose family this host cannot proxy; enable that family");
        }
        if (needsPodCidrs
                && !node.podCidrs().isEmpty()
                && node.podCidrs().stream().noneMatch(range -> families.contains(range.family()))) {
            return Optional.of("has podCIDRs only of a family that this host cannot proxy; enable that family");
        }
        if (known != null
                && !known.addresses().isEmpty()
                && !node.addresses().isEmpty()
                && !known.addresses().equals(node.addresses())) {
            return Optional.of("has the new addresses " + node.addresses() + "; exiting so that a restart uses them");
        }
        if (needsPodCidrs
                && known != null
                && !known.podCidrs().isEmpty()
                && !known.podCidrs().equals(node.podCidrs())) {
            return Optional.of("has the new podCIDRs " + node.podCidrs() + "; exiting so that a restart uses them");
        }
        return Optional.empty();
    }
}

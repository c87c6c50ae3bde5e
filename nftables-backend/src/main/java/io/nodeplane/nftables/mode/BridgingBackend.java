package io.nodeplane.nftables.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.nftables.kernel.NetlinkTable;
import io.nodeplane.nftables.kernel.TableMonitor;
import io.nodeplane.nftables.rule.NftSet;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the last process's {@link Bridge} away once the backend has written, and leaves one for the next. */
final class BridgingBackend implements Backend {
    private static final Logger log = LoggerFactory.getLogger(BridgingBackend.class);

    private final NftablesBackend backend;
    private final TableMonitor monitor;
    private final Lock writing;

    /** Present while the family is ours to serve. */
    private volatile Optional<NodePolicy> served = Optional.empty();

    /** @param writing held during each write */
    BridgingBackend(NftablesBackend backend, TableMonitor monitor, Lock writing) {
        this.backend = backend;
        this.monitor = monitor;
        this.writing = writing;
    }

    @Override
    public Set<IpPort> reconcile(NodePolicy policy, Collection<ServicePlan> plans) throws IOException {
        writing.lock();
        try {
            Set<IpPort> udpFrontends = backend.reconcile(policy, plans);
            served = Optional.of(policy);
            removeBridge(policy.family());
            return udpFrontends;
        } finally {
            writing.unlock();
        }
    }

    @Override
    public void update(List<PlanChange> changes) throws IOException {
        writing.lock();
        try {
            backend.update(changes);
        } finally {
            writing.unlock();
        }
    }

    @Override
    public void standBy(NodePolicy policy, Collection<ServicePlan> written) {
        backend.standBy(policy, written);
    }

    @Override
    public boolean runPeriodicWork() throws IOException {
        return backend.runPeriodicWork();
    }

    /** Another proxy serves the family from now on. */
    void cede() {
        served = Optional.empty();
    }

    /** The caller holds the lock. */
    void leaveBridge() {
        served.filter(_ -> !backend.plans().isEmpty()).ifPresent(this::leaveBridge);
    }

    private void leaveBridge(NodePolicy policy) {
        IpFamily family = policy.family();
        try (NetlinkTable shared = NetlinkTable.unwatched(family);
                NetlinkTable bridge = NetlinkTable.bridge(family, monitor)) {
            if (!KubeProxyTable.isIn(shared)) {
                bridge.commit(Bridge.edits(policy, backend.plans()));
                log.info(
                        "Left an {} bridge for {} minutes, in case kube-proxy comes next",
                        family,
                        NftSet.LIFETIME.toMinutes());
            }
        } catch (IOException e) {
            log.warn("Leaving no {} bridge for the next proxy: {}", family, e.getMessage());
        }
    }

    private void removeBridge(IpFamily family) {
        try {
            Bridge.remove(family, monitor);
        } catch (IOException e) {
            log.warn("The {} bridge of the last stop stays, and will expire: {}", family, e.getMessage());
        }
    }
}

package io.nodeplane.ipvs.mode;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.sync.ModeExit;
import io.nodeplane.core.time.Deadline;
import io.nodeplane.ipvs.kernel.DummyInterface;
import io.nodeplane.ipvs.kernel.IpvsEdit;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.RealServer;
import io.nodeplane.netlink.NetlinkException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes IPVS mode off a node that runs another mode now.
 *
 * <p>That mode's rules go in first and take every new connection. The old virtual servers then stay until their last
 * established connection ends, and only then does the rest of IPVS mode go. All progress is read from the kernel, so a
 * restart carries on.
 */
final class IpvsExit implements ModeExit {
    private static final Logger log = LoggerFactory.getLogger(IpvsExit.class);
    private static final Duration LONGEST_DRAIN = Duration.ofMinutes(15);

    /** A connection that is still shaking hands does not count as active yet. */
    private static final Duration HANDSHAKE_GRACE = Duration.ofSeconds(2);

    private static final Duration RETRY = Duration.ofSeconds(30);

    private enum Phase {
        UNKNOWN,
        DRAINING,
        /** The next full sync removes the rules that were needed for the drain. */
        DRAINED,
        /** Those rules are gone, so the sets can go. */
        SWEEPING,
        DONE
    }

    private final IpvsKernel kernel;
    private final IpvsSettings settings;
    private final IpFamily family;
    private final Deadline nextStep;
    private final Deadline drainEnd;
    private final Set<Claim> servers = new HashSet<>();

    /** Conntrack alone carries the connections of these servers, so they need no drain. */
    private final Set<Claim> aliases = new HashSet<>();

    private final Set<IpPort> formerUdpFrontends = new HashSet<>();
    private Phase phase = Phase.UNKNOWN;
    private @Nullable KernelState unparked;

    IpvsExit(IpvsKernel kernel, IpvsSettings settings, IpFamily family, LongSupplier nanoTime) {
        this.kernel = kernel;
        this.settings = settings;
        this.family = family;
        this.nextStep = new Deadline(nanoTime);
        this.drainEnd = new Deadline(nanoTime);
    }

    @Override
    public boolean isDraining() {
        if (phase == Phase.UNKNOWN || phase == Phase.DONE) {
            attempt(this::survey);
        }
        return phase == Phase.DRAINING || phase == Phase.UNKNOWN;
    }

    @Override
    public Set<IpPort> replaced(boolean takingOver, boolean draining) {
        Set<IpPort> former = Set.copyOf(formerUdpFrontends);
        formerUdpFrontends.clear();
        if (phase == Phase.DRAINED) {
            phase = Phase.SWEEPING;
        }
        if (unparked != null) {
            attempt(this::park);
        }
        return former;
    }

    @Override
    public boolean runPeriodicWork() {
        if (phase == Phase.DRAINING && nextStep.isDue()) {
            attempt(unparked != null ? this::park : this::drain);
        } else if (phase == Phase.SWEEPING && nextStep.isDue()) {
            attempt(this::sweep);
        }
        return phase == Phase.DRAINED || (phase == Phase.UNKNOWN && nextStep.isDue());
    }

    /** Removes what IPVS mode left, ours or kube-proxy's, connections included. The iptables rules that use the sets must be gone. */
    static void removeAtOnce(IpvsKernel kernel, IpFamily family, IpvsSettings settings) throws IOException {
        KernelState found = KernelState.read(kernel, family, settings);
        kernel.link().unbind(found.proxyAddresses());
        kernel.table()
                .apply(found.proxyServers().stream()
                        .<IpvsEdit>map(IpvsEdit.Delete::new)
                        .toList());
        // Not only the addresses found: kube-proxy's cleanup removes the link, but leaves parked addresses.
        kernel.parked()
                .release(kernel.parked().list().stream()
                        .filter(address -> address.family() == family)
                        .toList());
        if (kernel.link().exists() && isUnused(kernel)) {
            kernel.link().delete();
        }
        List<String> inUse = found.sets().destroySets();
        if (!inUse.isEmpty()) {
            throw new IOException("cannot destroy the IP sets " + inUse + ", because another program's rules use them");
        }
    }

    private void survey() throws IOException {
        // Once all is removed, IPVS state can be back only if another proxy has run on this node since.
        if (phase == Phase.DONE && !kernel.link().exists()) {
            return;
        }
        KernelState found = KernelState.read(kernel, family, settings);
        servers.addAll(found.proxyServers());
        servers.stream().filter(found::isAlias).forEach(aliases::add);
        List<IpAddress> excluded = found.addresses().bound().stream()
                .filter(settings::excludes)
                .sorted()
                .toList();
        if (!excluded.isEmpty()) {
            log.warn(
                    "{} stay on {} because they are excluded, and this host's ports answer on them",
                    excluded,
                    DummyInterface.NAME);
        }
        if (servers.isEmpty()
                && found.proxyAddresses().isEmpty()
                && found.parked().isEmpty()) {
            phase = found.sets().anySetExists() || kernel.link().exists() ? Phase.DRAINED : Phase.DONE;
            return;
        }
        log.info("Leaving IPVS mode: {} {} virtual servers go as their connections end", servers.size(), family);
        formerUdpFrontends.addAll(found.udpFrontends());
        drainEnd.setAfter(settings.drainTimeout().orElse(LONGEST_DRAIN));
        unparked = found;
        phase = Phase.DRAINING;
    }

    private void park() throws IOException {
        KernelState found = requireNonNull(unparked);
        kernel.parked()
                .park(found.proxyAddresses(), kernel.link().addresses(family).own());
        kernel.link().unbind(found.proxyAddresses());
        unparked = null;
        nextStep.setAfter(HANDSHAKE_GRACE);
    }

    private void drain() throws IOException {
        List<IpvsEdit> edits = new ArrayList<>();
        Set<Claim> busy = new HashSet<>();
        for (Claim server : servers) {
            List<RealServer> reals = kernel.table().realServers(server);
            if (drainEnd.isDue() || aliases.remove(server) || reals.stream().allMatch(real -> real.active() == 0)) {
                edits.add(new IpvsEdit.Delete(server));
            } else {
                busy.add(server);
                // Whatever the new rules do not translate must not be served from this stale list. But they may
                // translate to this very address, for an endpoint on the host's network, and IPVS then sees it.
                reals.stream()
                        .filter(real -> real.weight() != 0 && !real.at().equals(server.at()))
                        .forEach(real -> edits.add(new IpvsEdit.Reweigh(server, real.at(), 0)));
            }
        }
        kernel.table().apply(edits);
        if (servers.retainAll(busy) || servers.isEmpty()) {
            Set<IpAddress> needed =
                    servers.stream().map(server -> server.at().address()).collect(toSet());
            kernel.parked()
                    .release(kernel.parked().list().stream()
                            .filter(address -> address.family() == family && !needed.contains(address))
                            .toList());
        }
        if (servers.isEmpty()) {
            phase = Phase.DRAINED;
        }
    }

    private void sweep() throws IOException {
        removeAtOnce(kernel, family, settings);
        phase = Phase.DONE;
        log.info("Nothing of IPVS mode is left for {}", family);
    }

    private void attempt(ProxyMode.Step step) {
        try {
            step.run();
        } catch (IOException e) {
            log.warn("Cannot remove what IPVS mode left for {}: {}", family, e.getMessage());
            nextStep.setAfter(RETRY);
        }
    }

    /** The link is removed last, as its presence tells a later run to look for parked addresses. */
    private static boolean isUnused(IpvsKernel kernel) throws NetlinkException {
        for (IpFamily family : IpFamily.values()) {
            if (!kernel.link().addresses(family).bound().isEmpty()) {
                return false;
            }
        }
        return kernel.parked().list().isEmpty();
    }
}

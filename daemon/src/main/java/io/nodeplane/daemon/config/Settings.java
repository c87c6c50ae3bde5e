package io.nodeplane.daemon.config;

import io.nodeplane.conntrack.ConntrackTuning;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.ipvs.mode.IpvsSettings;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * The configuration, checked and typed.
 *
 * @param healthAddress empty if the port is switched off, and likewise {@code metricsAddress}
 * @param iptablesFlavor empty to follow the node
 * @param minSyncPeriod zero for the adaptive debounce alone
 */
public record Settings(
        Mode mode,
        ProxySettings proxy,
        Optional<Path> servicesDir,
        Optional<Path> kubeconfig,
        Optional<URI> master,
        double eventsPerSecond,
        Optional<Flavor> iptablesFlavor,
        Duration syncPeriod,
        Duration minSyncPeriod,
        ConntrackTuning conntrack,
        IpvsSettings ipvs,
        boolean serviceMetrics,
        Optional<InetSocketAddress> healthAddress,
        Optional<InetSocketAddress> metricsAddress,
        boolean bindHardFail,
        int oomScoreAdj) {

    public static Settings of(Configuration configuration) throws ConfigException {
        return new SettingsReader(configuration).read();
    }
}

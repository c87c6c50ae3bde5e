package io.nodeplane.daemon;

import io.nodeplane.conntrack.Sysctl;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.mode.Host;
import io.nodeplane.iptables.mode.IptablesBackend;
import io.nodeplane.iptables.mode.LinuxHost;
import io.nodeplane.iptables.mode.PacketCounters;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.List;
import java.util.Set;

final class IptablesMode implements ProxyMode {
    private final boolean routesLoopback;
    private final Host host;

    IptablesMode(Settings settings, Set<IpFamily> families, PrometheusRegistry registry) {
        this.routesLoopback = families.stream().anyMatch(settings.proxy()::nodePortsOnLoopback);
        this.host = new LinuxHost(new PacketCounters(registry));
    }

    @Override
    public List<Sysctl> sysctls() {
        return List.of();
    }

    @Override
    public List<Sysctl> laterSysctls() {
        return routesLoopback ? List.of(LinuxHost.ROUTE_LOCALNET) : List.of();
    }

    @Override
    public Backend backend(Driver driver) {
        return new IptablesBackend(driver, host);
    }
}

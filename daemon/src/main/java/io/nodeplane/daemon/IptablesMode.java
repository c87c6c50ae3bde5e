package io.nodeplane.daemon;

import io.nodeplane.conntrack.Sysctl;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.mode.IptablesBackend;
import io.nodeplane.iptables.mode.Kernel;
import io.nodeplane.iptables.mode.LinuxKernel;
import io.nodeplane.iptables.mode.PacketCounters;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.mode.AfterIpvs;
import io.nodeplane.ipvs.mode.IpvsSettings;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.List;
import java.util.Set;

final class IptablesMode implements ProxyMode {
    private final boolean routesLoopback;
    private final Kernel kernel;
    private final IpvsSettings ipvs;
    private final IpvsKernel ipvsKernel = IpvsKernel.real();

    IptablesMode(Settings settings, Set<IpFamily> families, PrometheusRegistry registry) {
        this.routesLoopback = families.stream().anyMatch(settings.proxy()::nodePortsOnLoopback);
        this.ipvs = settings.ipvs();
        this.kernel = new LinuxKernel(new PacketCounters(registry));
    }

    @Override
    public List<Sysctl> sysctls() {
        return List.of();
    }

    @Override
    public List<Sysctl> laterSysctls() {
        return routesLoopback ? List.of(LinuxKernel.ROUTE_LOCALNET) : List.of();
    }

    @Override
    public Backend backend(Driver driver, Events events) {
        return new AfterIpvs(new IptablesBackend(driver, kernel), ipvsKernel, ipvs, driver.family());
    }
}

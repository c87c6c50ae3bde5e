package io.nodeplane.daemon.mode;

import io.nodeplane.conntrack.Sysctl;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Extension;
import io.nodeplane.iptables.mode.IptablesBackend;
import io.nodeplane.iptables.mode.Kernel;
import io.nodeplane.iptables.mode.LinuxKernel;
import io.nodeplane.iptables.mode.PacketCounters;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.mode.AfterIpvs;
import io.nodeplane.ipvs.mode.IpvsSettings;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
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
    public List<Extension> neededExtensions() {
        return List.of(Extension.STATISTIC);
    }

    @Override
    public List<Extension> optionalExtensions() {
        return List.of(Extension.RECENT, Extension.SCTP);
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

    @Override
    public boolean hasOneRoutePerFrontend() {
        return false;
    }

    @Override
    public List<String> render(NodePolicy policy, List<ServicePlan> plans, Set<IpAddress> own) throws IOException {
        return IptablesBackend.render(policy, plans);
    }
}

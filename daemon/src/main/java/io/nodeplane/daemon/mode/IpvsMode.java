package io.nodeplane.daemon.mode;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.conntrack.Sysctl;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Extension;
import io.nodeplane.iptables.mode.PacketCounters;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.mode.IpvsBackend;
import io.nodeplane.ipvs.mode.IpvsScript;
import io.nodeplane.ipvs.mode.IpvsSettings;
import io.nodeplane.ipvs.mode.KernelCheck;
import io.nodeplane.ipvs.mode.ServiceMetrics;
import io.nodeplane.netlink.NetlinkException;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

final class IpvsMode implements ProxyMode {
    private static final Logger log = LoggerFactory.getLogger(IpvsMode.class);

    private final IpvsSettings settings;
    private final Supplier<Set<IpAddress>> apiServer;
    private final IpvsKernel kernel = IpvsKernel.real();
    private final ServiceMetrics serviceMetrics = new ServiceMetrics();

    IpvsMode(IpvsSettings settings, Supplier<Set<IpAddress>> apiServer, PrometheusRegistry registry) {
        this.settings = settings;
        this.apiServer = apiServer;
        if (settings.serviceMetrics()) {
            registry.register(serviceMetrics);
        }
    }

    @Override
    public List<Problem> kernelProblems() {
        return KernelCheck.missingModules(kernel, settings.scheduler()).stream()
                .map(missing -> new Problem(
                        "IPVS mode needs the kernel module " + missing.module(),
                        "load it on the host, or pass --proxy-mode=iptables (" + missing.symptom() + ")"))
                .toList();
    }

    @Override
    public List<Extension> neededExtensions() {
        return List.of(Extension.SET);
    }

    @Override
    public List<Extension> optionalExtensions() {
        return List.of();
    }

    @Override
    public List<Sysctl> sysctls() {
        return settings.sysctls(requireNonNullElse(System.getProperty("os.version"), ""));
    }

    @Override
    public List<Sysctl> laterSysctls() {
        return List.of();
    }

    @Override
    public void prepare() {
        try {
            kernel.table().setTimeouts(settings.tcpTimeout(), settings.tcpFinTimeout(), settings.udpTimeout());
        } catch (NetlinkException e) {
            log.warn("{}", e.getMessage());
        }
    }

    @Override
    public Backend backend(Driver driver, Events events) {
        IpvsBackend backend = new IpvsBackend(kernel, driver, settings, apiServer, events);
        serviceMetrics.follow(backend);
        return backend;
    }

    @Override
    public boolean hasOneRoutePerFrontend() {
        return true;
    }

    @Override
    public List<String> render(NodePolicy policy, List<ServicePlan> plans, Set<IpAddress> own) throws IOException {
        return IpvsScript.of(policy, plans, settings, own);
    }

    @Override
    public void removeOtherModes() {
        PacketCounters.remove();
    }
}

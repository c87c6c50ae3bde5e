package io.nodeplane.ipvs.mode;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.sync.ModeExit;
import io.nodeplane.iptables.driver.Extension;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.mode.IptablesHost;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.netlink.NetlinkException;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Services as virtual servers, with a few fixed iptables rules.
 *
 * @param flavor the iptables tools to use; empty to follow the node
 * @param apiServerHost its addresses are never bound; empty if there is no API server
 */
public record IpvsMode(
        IpvsSettings settings, Optional<Flavor> flavor, Optional<String> apiServerHost, PrometheusRegistry registry)
        implements ProxyMode {
    private static final Logger log = LoggerFactory.getLogger(IpvsMode.class);

    @Override
    public String name() {
        return "ipvs";
    }

    @Override
    public Proxier onThisHost() throws IOException {
        return new OnHost();
    }

    @Override
    public List<String> render(NodePolicy policy, List<ServicePlan> plans, Set<IpAddress> own) throws IOException {
        return IpvsScript.of(policy, plans, settings, own);
    }

    @Override
    public ModeExit exit(IpFamily family, Proxier successor) {
        return new IpvsExit(IpvsKernel.real(), settings, family, System::nanoTime);
    }

    /** A set cannot go while a rule uses it, so the iptables rules must have been removed. */
    @Override
    public List<Step> cleanupSteps() {
        return Stream.of(IpFamily.values())
                .<Step>map(family -> () -> IpvsExit.removeAtOnce(IpvsKernel.real(), family, settings))
                .toList();
    }

    private final class OnHost extends IptablesHost {
        private final IpvsKernel kernel = IpvsKernel.real();
        private final ApiServerAddresses apiServer = new ApiServerAddresses(apiServerHost);
        private final ServiceMetrics serviceMetrics = new ServiceMetrics();

        OnHost() throws IOException {
            super(flavor, registry);
            if (settings.serviceMetrics()) {
                registry.register(serviceMetrics);
            }
        }

        @Override
        public List<KernelSetting> kernelSettings() {
            return settings.kernelSettings(requireNonNullElse(System.getProperty("os.version"), ""));
        }

        @Override
        public boolean hasOneRoutePerFrontend() {
            return true;
        }

        @Override
        public void requireKernelSupport() throws IOException {
            List<KernelCheck.Missing> missing = KernelCheck.missingModules(kernel, settings.scheduler());
            if (!missing.isEmpty()) {
                throw new IOException(
                        missing.getFirst().cause() + "; " + missing.getFirst().fix());
            }
        }

        @Override
        public void checkModules(Check check) {
            KernelCheck.missingModules(kernel, settings.scheduler())
                    .forEach(missing -> check.error(missing.cause(), missing.fix()));
            checkExtensions(List.of(Extension.SET), List.of(), check);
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
        public void removeRules(IpFamily family) throws IOException {
            super.removeRules(family);
            IpvsExit.removeAtOnce(kernel, family, settings);
        }

        @Override
        public Dataplane dataplane(IpFamily family, ProxyEvents events) {
            IpvsBackend backend = new IpvsBackend(kernel, driver(family), settings, apiServer, events);
            serviceMetrics.follow(backend);
            return backend.dataplane();
        }
    }
}

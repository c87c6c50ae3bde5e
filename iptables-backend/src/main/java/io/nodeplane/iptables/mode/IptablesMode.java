package io.nodeplane.iptables.mode;

import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.sync.ModeExit;
import io.nodeplane.iptables.driver.DryRunTools;
import io.nodeplane.iptables.driver.Extension;
import io.nodeplane.iptables.driver.Flavor;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Services as DNAT rules.
 *
 * @param flavor the tools to use; empty to follow the node
 */
public record IptablesMode(Optional<Flavor> flavor, ProxySettings settings, PrometheusRegistry registry)
        implements ProxyMode {
    @Override
    public String name() {
        return "iptables";
    }

    @Override
    public Proxier onThisHost() throws IOException {
        return new OnHost();
    }

    @Override
    public List<String> render(NodePolicy policy, List<ServicePlan> plans, Set<IpAddress> own) throws IOException {
        return DryRunTools.print(
                policy.family(), driver -> new IptablesBackend(driver, new DryRunKernel()).reconcile(policy, plans));
    }

    /** A successor that writes iptables rules deletes every proxy chain that it does not declare, which leaves the counters. */
    @Override
    public ModeExit exit(IpFamily family, Proxier successor) {
        if (!(successor instanceof IptablesHost)) {
            return new IptablesExit(family);
        }
        return (_, _) -> {
            PacketCounters.remove();
            return Set.of();
        };
    }

    @Override
    public List<Step> cleanupSteps() throws IOException {
        List<Step> steps = new ArrayList<>(IptablesHost.removalsOfAllRules());
        steps.add(PacketCounters::remove);
        return steps;
    }

    private final class OnHost extends IptablesHost {
        private final KernelFeatures kernel = new LinuxKernel(new PacketCounters(registry));

        OnHost() throws IOException {
            super(flavor, registry);
        }

        @Override
        public List<KernelSetting> kernelSettings() {
            return families().stream().anyMatch(settings::nodePortsOnLoopback)
                    ? List.of(new KernelSetting(LinuxKernel.ROUTE_LOCALNET, 1, true))
                    : List.of();
        }

        @Override
        public boolean hasOneRoutePerFrontend() {
            return false;
        }

        @Override
        public void checkModules(Check check) {
            checkExtensions(List.of(Extension.STATISTIC), List.of(Extension.RECENT, Extension.SCTP), check);
        }

        @Override
        public Dataplane dataplane(IpFamily family, ProxyEvents events) {
            return IptablesBackend.dataplane(driver(family), kernel);
        }
    }
}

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
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** What the daemon needs of a mode. Creating one touches no kernel. */
public interface ProxyMode {
    record Problem(String cause, String fix) {}

    /** Why the kernel cannot run it. Asking leaves nothing behind. */
    default List<Problem> kernelProblems() {
        return List.of();
    }

    /** Beyond those that every mode needs. */
    List<Extension> neededExtensions();

    /** Those that only some Services need. */
    List<Extension> optionalExtensions();

    /** The sysctls to set before the first sync. */
    List<Sysctl> sysctls();

    /** The sysctls that the backend sets itself, once its rules make them safe. */
    List<Sysctl> laterSysctls();

    /** Makes the mode's other settings, once the sysctls are in. */
    default void prepare() {}

    Backend backend(Driver driver, Events events);

    /** Whether all clients of a frontend share one list of endpoints. */
    boolean hasOneRoutePerFrontend();

    /** What a start would write into an empty kernel, for a node with these addresses of its own. */
    List<String> render(NodePolicy policy, List<ServicePlan> plans, Set<IpAddress> own) throws IOException;

    /** Removes what only another mode needs and the backend does not see. Called after each full sync. */
    default void removeOtherModes() {}

    static ProxyMode of(
            Settings settings,
            Set<IpFamily> families,
            Supplier<Set<IpAddress>> apiServer,
            PrometheusRegistry registry) {
        return switch (settings.mode()) {
            case IPTABLES -> new IptablesMode(settings, families, registry);
            case IPVS -> new IpvsMode(settings.ipvs(), apiServer, registry);
        };
    }
}

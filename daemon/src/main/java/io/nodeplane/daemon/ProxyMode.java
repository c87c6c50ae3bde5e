package io.nodeplane.daemon;

import io.nodeplane.conntrack.Sysctl;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.iptables.driver.Driver;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** What the daemon needs of a mode. Creating one checks that the kernel can run it, and changes nothing. */
interface ProxyMode {
    /** The sysctls to set before the first sync. */
    List<Sysctl> sysctls();

    /** The sysctls that the backend sets itself, once its rules make them safe. */
    List<Sysctl> laterSysctls();

    /** Makes the mode's other settings, once the sysctls are in. */
    default void prepare() {}

    Backend backend(Driver driver, Events events);

    /** Removes what only another mode needs and the backend does not see. Called after each full sync. */
    default void removeOtherModes() {}

    static ProxyMode of(
            Settings settings, Set<IpFamily> families, Supplier<Set<IpAddress>> apiServer, PrometheusRegistry registry)
            throws IOException {
        return switch (settings.mode()) {
            case IPTABLES -> new IptablesMode(settings, families, registry);
            case IPVS -> new IpvsMode(settings.ipvs(), apiServer, registry);
        };
    }
}

package io.nodeplane.daemon;

import io.nodeplane.conntrack.Sysctl;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.iptables.driver.Driver;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.List;
import java.util.Set;

/** What the daemon needs of a mode. Creating one checks that the kernel can run it, and changes nothing. */
interface ProxyMode {
    /** The sysctls to set before the first sync. */
    List<Sysctl> sysctls();

    /** The sysctls that the backend sets itself, once its rules make them safe. */
    List<Sysctl> laterSysctls();

    Backend backend(Driver driver);

    static ProxyMode of(Settings settings, Set<IpFamily> families, PrometheusRegistry registry) {
        return switch (settings.mode()) {
            case IPTABLES -> new IptablesMode(settings, families, registry);
        };
    }
}

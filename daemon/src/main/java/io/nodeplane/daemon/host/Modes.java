package io.nodeplane.daemon.host;

import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.ModeExit;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.iptables.mode.IptablesMode;
import io.nodeplane.ipvs.mode.IpvsMode;
import io.nodeplane.nftables.mode.NftablesMode;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Every mode that a node may have run. A new one needs a line here. */
public final class Modes {
    private final List<ProxyMode> all;
    private final String chosen;

    /** The API server's host is empty if there is none, or if no rule will be written. */
    public Modes(Settings settings, Optional<String> apiServerHost, PrometheusRegistry registry) {
        this.all = List.of(
                new IptablesMode(settings.iptablesFlavor(), settings.proxy(), registry),
                new IpvsMode(settings.ipvs(), settings.iptablesFlavor(), apiServerHost, registry),
                new NftablesMode(settings.serviceMetrics(), registry));
        this.chosen = settings.mode().toString();
    }

    /** For a command that runs no proxy. */
    public Modes(Settings settings) {
        this(settings, Optional.empty(), new PrometheusRegistry());
    }

    /** The mode that {@code --proxy-mode} names. */
    public ProxyMode chosen() {
        return all.stream()
                .filter(mode -> mode.name().equals(chosen))
                .findFirst()
                .orElseThrow();
    }

    public List<ModeExit> exitsOfTheOthers(IpFamily family, Proxier successor) {
        return all.stream()
                .filter(mode -> !mode.name().equals(chosen))
                .map(mode -> mode.exit(family, successor))
                .toList();
    }

    /** {@code --cleanup}. It goes on past a failure, so that one stubborn piece does not keep the others in place. */
    public void cleanUp() throws IOException {
        Privileges.requireNetAdmin();
        List<String> failures = new ArrayList<>();
        for (ProxyMode mode : all) {
            for (ProxyMode.Step step : mode.cleanupSteps()) {
                try {
                    step.run();
                } catch (IOException e) {
                    failures.add(String.valueOf(e.getMessage()));
                }
            }
        }
        if (!failures.isEmpty()) {
            throw new IOException("the cleanup is incomplete: " + String.join("; ", failures));
        }
    }
}

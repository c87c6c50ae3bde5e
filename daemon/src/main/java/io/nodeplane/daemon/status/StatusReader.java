package io.nodeplane.daemon.status;

import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.sync.Logbook;
import io.nodeplane.core.sync.Overview;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.iptables.driver.Flavor;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * Gathers the {@link Status}.
 *
 * @param apiIsUp empty if the Services come from files
 */
public record StatusReader(
        String version,
        Settings settings,
        Flavor tools,
        String source,
        Instant started,
        Overview engine,
        ProxyHealth health,
        Optional<BooleanSupplier> apiIsUp) {
    Status read() {
        List<Logbook.Page> families =
                engine.families().stream().map(engine::logbook).toList();
        List<String> problems = new ArrayList<>();
        if (apiIsUp.filter(up -> !up.getAsBoolean()).isPresent()) {
            problems.add("the API server cannot be listed or watched, so the rules may be stale");
        }
        if (!health.isReady()) {
            problems.add("the first sync has not finished");
        } else if (apiIsUp.isPresent() && engine.node().isEmpty()) {
            problems.add("there is no Node named " + settings.proxy().nodeName() + "; check --hostname-override");
        }
        if (!health.isLive()) {
            problems.add("a change has waited too long to reach the kernel, so /livez fails");
        }
        for (Logbook.Page family : families) {
            if (family.failure() != null) {
                problems.add(family.family() + " syncs are failing: "
                        + family.failure().cause());
            }
            if (!family.setAside().isEmpty()) {
                problems.add("the kernel refuses the " + family.family() + " rules of the Services that are set aside");
            }
        }
        return new Status(
                version,
                settings.proxy().nodeName(),
                settings.mode().toString(),
                tools.toString(),
                source,
                started,
                families,
                problems);
    }
}

package io.nodeplane.daemon.status;

import io.nodeplane.core.health.Vitals;
import io.nodeplane.core.sync.Logbook;
import io.nodeplane.core.sync.Overview;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.iptables.driver.Flavor;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Gathers the {@link Status}. */
public record StatusReader(
        String version,
        Settings settings,
        Flavor tools,
        String source,
        Instant started,
        Overview engine,
        Vitals vitals) {
    Status read() {
        List<Logbook.Page> families =
                engine.families().stream().map(engine::logbook).toList();
        List<String> problems = new ArrayList<>(vitals.reasonsToBeStale());
        if (!vitals.health().isReady()) {
            problems.add("the first sync has not finished");
        } else if (settings.servicesDir().isEmpty() && engine.node().isEmpty()) {
            problems.add("there is no Node named " + settings.proxy().nodeName() + "; check --hostname-override");
        }
        for (Logbook.Page family : families) {
            family.failureAsProblem().ifPresent(problems::add);
            if (!family.setAside().isEmpty()) {
                problems.add("the " + family.family() + " rules of the Services that are set aside cannot be written");
            }
        }
        problems.addAll(vitals.takenPorts(_ -> true));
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

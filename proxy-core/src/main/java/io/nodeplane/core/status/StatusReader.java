package io.nodeplane.core.status;

import io.nodeplane.core.health.Vitals;
import io.nodeplane.core.sync.Logbook;
import io.nodeplane.core.sync.Overview;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/**
 * Gathers the {@link Status}.
 *
 * @param needsNode whether the source is an API server, which should have a Node for this machine
 */
public record StatusReader(
        String version,
        String nodeName,
        String mode,
        String tools,
        String source,
        boolean needsNode,
        Instant started,
        Overview engine,
        Vitals vitals) {
    Status read() {
        List<Logbook.Page> families =
                engine.families().stream().map(engine::logbook).toList();
        List<String> problems = new ArrayList<>(vitals.reasonsToBeStale());
        if (!vitals.health().isReady()) {
            problems.add("the first sync has not finished");
        } else if (needsNode && engine.node().isEmpty()) {
            problems.add("there is no Node named " + nodeName + "; check --hostname-override");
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
                nodeName,
                mode,
                tools,
                source,
                started,
                families,
                problems);
    }
}

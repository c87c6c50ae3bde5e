package io.nodeplane.core.status;

import io.nodeplane.core.health.ProxyProblems;
import io.nodeplane.core.sync.EngineView;
import io.nodeplane.core.sync.SyncStatus;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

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
        EngineView engine,
        ProxyProblems proxyProblems,
        Supplier<AgentTroubles> agent) {
    /** What the pod agent in this process adds. */
    public record AgentTroubles(List<String> problems, List<String> warnings) {
        public static final AgentTroubles NONE = new AgentTroubles(List.of(), List.of());
    }

    Status read() {
        List<SyncStatus.Report> families =
                engine.families().stream().map(engine::syncStatus).toList();
        List<String> problems = new ArrayList<>(proxyProblems.reasonsToBeStale());
        if (!proxyProblems.health().isReady()) {
            problems.add("the first sync has not finished");
        } else if (needsNode && engine.node().isEmpty()) {
            problems.add("there is no Node named " + nodeName + "; check --hostname-override");
        }
        for (SyncStatus.Report family : families) {
            family.failureAsProblem().ifPresent(problems::add);
            if (!family.setAside().isEmpty()) {
                problems.add("the " + family.family() + " rules of the Services that are set aside cannot be written");
            }
        }
        problems.addAll(proxyProblems.takenPorts(_ -> true));
        AgentTroubles troubles = agent.get();
        problems.addAll(troubles.problems());
        return new Status(version, nodeName, mode, tools, source, started, families, problems, troubles.warnings());
    }
}

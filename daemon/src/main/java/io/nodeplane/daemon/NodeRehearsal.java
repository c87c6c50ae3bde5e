package io.nodeplane.daemon;

import io.nodeplane.agent.AgentRehearsal;
import java.io.IOException;

/** Trains the second class cache, which only a start with the pod agent maps. */
final class NodeRehearsal {
    private NodeRehearsal() {}

    static void main() throws IOException, InterruptedException {
        Rehearsal.main();
        AgentRehearsal.run();
    }
}

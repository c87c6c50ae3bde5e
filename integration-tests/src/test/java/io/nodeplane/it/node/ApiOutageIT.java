package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.LabNode;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** The agent restarts while the API server is down. Every other test needs that server, so this one runs alone. */
@NodeTest
@Isolated
class ApiOutageIT {
    @Test
    void anAgentThatCannotListItsPodsKillsNoneAndStillRunsStaticOnes(Scenario lab) {
        LabNode node = lab.node();
        List<Witness> witnesses = Witness.ofEachSource(lab);
        List<String> containers = witnesses.stream().map(Witness::containerId).toList();
        ControlPlane plane = lab.cluster().plane();

        plane.stopApiServer();
        try {
            node.agent().kill();
            node.agent().start();
            Manifests.writeStatic(node, Manifests.pod(lab.namespace(), "meanwhile", "containers: [{name: main}]"));

            eventually(() -> assertThat(node.containerd().tasks())
                    .extracting(Containerd.Task::pod, Containerd.Task::name)
                    .contains(tuple("meanwhile-" + node.name(), "main")));
            // Longer than the 2 s after which a kubelet would sweep, and the 1 s of grace.
            throughout(
                    Duration.ofSeconds(4),
                    () -> assertThat(node.containerd().tasks())
                            .extracting(Containerd.Task::id)
                            .containsAll(containers));
        } finally {
            plane.startApiServer();
        }

        Witness.expectUntouchedByANewAgent(lab, witnesses, "afterwards");
    }
}

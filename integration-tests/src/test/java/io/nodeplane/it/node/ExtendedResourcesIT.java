package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Quantity;
import org.junit.jupiter.api.Test;

/** Resources that an operator adds to the Node, which are only counted. */
@NodeTest
class ExtendedResourcesIT {
    @Test
    void aPodIsRefusedWhileAnotherHoldsTheLastOneAndRunsOnceThatHasFinished(Scenario lab) {
        String node = lab.node().name();
        lab.kubectl()
                .run("patch", "node", node, "--subresource=status", "--patch=status: {capacity: {lab.test/dongle: 1}}");
        eventually(() -> assertThat(
                        lab.api().nodes().withName(node).get().getStatus().getAllocatable())
                .containsEntry("lab.test/dongle", new Quantity("1")));
        // The pods name their node, so the scheduler has no say.
        String spec = """
                nodeName: %s
                restartPolicy: Never
                containers: [{name: main, args: [await /tmp/quit], resources: {limits: {lab.test/dongle: 1}}}]
                """.formatted(node);
        LabPod holder = lab.pod("holder", spec).awaitReady();

        assertThat(lab.pod("early", spec).awaitPhase("Failed").status().getReason())
                .isEqualTo("OutOflab.test/dongle");

        // The container can exit before the command has answered.
        var _ = lab.kubectl().attempt("exec", "holder", "--", "touch", "/tmp/quit");
        holder.awaitPhase("Succeeded");
        lab.pod("late", spec).awaitReady();
    }
}

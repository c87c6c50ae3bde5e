package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.NodeCondition;
import io.nodeplane.lab.node.Agent;
import io.nodeplane.lab.node.LabNode;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The agent and the runtime come and go, and the pods stay. */
@NodeTest
class RestartsIT {
    @Test
    void podsOutliveTheAgentWhetherItIsKilledOrStopped(Scenario lab) {
        Agent agent = lab.joinNode("{}").agent();
        List<Witness> witnesses = Witness.ofEachSource(lab);
        LabPod leaver = lab.pod("leaver", "containers: [{name: main}]").awaitReady();

        agent.kill();
        leaver.delete();
        agent.start();

        leaver.awaitGone();
        Witness.expectUntouchedByANewAgent(lab, witnesses, "after-kill");

        assertThat(agent.stop()).as("the exit status after SIGTERM").isIn(0, 143);
        agent.start();

        Witness.expectUntouchedByANewAgent(lab, witnesses, "after-stop");
    }

    @Test
    @OursOnly
    void theKubeletAndTheAgentEachAdoptTheOthersPods(Scenario lab) {
        Agent agent = lab.joinNode("{}").agent();
        Witness ours = Witness.of(lab.pod("ours", Witness.SPEC));

        agent.handOverTo(lab.variant().asUpstream());
        Witness theirs = Witness.of(lab.pod("theirs", Witness.SPEC));
        ours.assertNeverRestarted();

        agent.handOverTo(lab.variant());
        Witness.expectUntouchedByANewAgent(lab, List.of(theirs), "afterwards");
        ours.assertNeverRestarted();
        theirs.pod().delete();
        theirs.pod().awaitGone();
    }

    @Test
    void aPodWhoseSandboxDiesGetsANewOneAndIsInitialisedAgain(Scenario lab) {
        LabPod pod = lab.pod("phoenix", Witness.SPEC).awaitReady();

        lab.machine().sh("""
                sandbox=$(ctr -n k8s.io containers ls -q 'labels."io.kubernetes.pod.uid"==%s,labels."io.cri-containerd.kind"==sandbox')
                ctr -n k8s.io tasks kill --signal KILL $sandbox
                """.formatted(pod.uid()));

        eventually(() -> assertThat(pod.container().getRestartCount()).isOne());
        pod.awaitReady();
        assertThat(pod.sh("cat /state/inits")).isEqualTo("once\nonce");
    }

    @Test
    void withoutItsRuntimeTheNodeIsNotReadyAndThenRecovers(Scenario lab) {
        LabNode node = lab.joinNode("nodeStatusUpdateFrequency: 2s");
        List<Witness> witnesses = Witness.ofEachSource(lab);

        node.containerd().stop();
        node.containerd().start();

        lab.pod("after-restart", "containers: [{name: main}]").awaitReady();
        witnesses.forEach(Witness::assertNeverRestarted);
        witnesses.forEach(Witness::assertNeverUnready);

        node.containerd().stop();

        eventually(() -> assertThat(lab.cluster().condition(node, "Ready")).hasValueSatisfying(ready -> {
            assertThat(ready.getStatus()).isEqualTo("False");
            assertThat(ready.getReason()).isEqualTo("KubeletNotReady");
            assertThat(ready.getMessage()).contains("container runtime");
        }));

        node.containerd().start();

        lab.pod("after-outage", "containers: [{name: main}]").awaitReady();
        assertThat(lab.cluster().condition(node, "Ready").map(NodeCondition::getStatus))
                .hasValue("True");
        // The controller manager marks the pods of a NotReady node unready, so here they need only come back.
        witnesses.forEach(Witness::assertNeverRestarted);
    }
}

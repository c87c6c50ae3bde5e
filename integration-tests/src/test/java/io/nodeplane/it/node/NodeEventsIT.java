package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.node.LabNode;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The Events that tell what happens to a node, and what is wrong with it. */
@NodeTest
class NodeEventsIT {
    @Test
    void aNodeAnnouncesItsStartACordonAndAReboot(Scenario lab) {
        LabNode node = lab.joinNode("nodeStatusUpdateFrequency: 1s");
        awaitEvents(
                lab,
                "Normal Starting",
                "Normal NodeAllocatableEnforced",
                "Normal NodeHasSufficientMemory",
                "Normal NodeReady");

        lab.kubectl().run("cordon", node.name());
        awaitEvents(lab, "Normal NodeNotSchedulable");
        assertThat(events(lab)).doesNotContain("Normal NodeSchedulable", "Warning Rebooted");

        lab.kubectl().run("uncordon", node.name());
        awaitEvents(lab, "Normal NodeSchedulable");

        // After a reboot, the Node still has the ID of the boot before.
        lab.kubectl()
                .run(
                        "patch",
                        "node",
                        node.name(),
                        "--subresource=status",
                        "--patch=status: {nodeInfo: {bootID: earlier}}");
        awaitEvents(lab, "Warning Rebooted");
    }

    @Test
    void aPodIsToldOfAMissingResolverAndOfANetworkThatCannotBeTornDown(Scenario lab) {
        lab.joinNode("clusterDNS: []");
        LabPod pod = lab.pod("stranded", "containers: [{name: main}]").awaitReady();
        pod.awaitEvent("Warning MissingClusterDNS");
        assertThat(pod.sh("cat /etc/resolv.conf"))
                .contains("nameserver " + lab.machine().gateway());

        // The CNI plugin cannot release an address while a file is in the place of its folder.
        lab.machine().sh("cd /var/lib/cni/networks; mv lab aside; touch lab");
        pod.delete();
        pod.awaitEvent("Warning FailedKillPod", "failed to destroy network");

        lab.machine().sh("cd /var/lib/cni/networks; rm lab; mv aside lab");
        pod.awaitGone();
        assertThat(lab.node().containerd().podAddresses()).isEmpty();
    }

    private static void awaitEvents(Scenario lab, String... typesAndReasons) {
        eventually(() -> assertThat(events(lab)).contains(typesAndReasons));
    }

    private static List<String> events(Scenario lab) {
        return lab
                .api()
                .v1()
                .events()
                .inNamespace("default")
                .withField("involvedObject.name", lab.node().name())
                .withField("source", "kubelet")
                .list()
                .getItems()
                .stream()
                .map(event -> event.getType() + " " + event.getReason())
                .toList();
    }
}

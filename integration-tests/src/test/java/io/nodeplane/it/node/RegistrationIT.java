package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Taint;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.nodeplane.lab.node.Agent;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.Machine;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The Node object, its lease, and how the agent starts. */
@NodeTest
class RegistrationIT {
    private static final long MEBIBYTE = 1 << 20;

    @Test
    void theNodeDescribesItsMachine(Scenario lab) {
        Machine machine = lab.machine();
        Node node = lab.api().nodes().withName(machine.name()).get();

        assertThat(node.getMetadata().getLabels())
                .containsEntry("kubernetes.io/hostname", machine.name())
                .containsEntry("kubernetes.io/os", "linux")
                .containsEntry("kubernetes.io/arch", Image.architecture())
                .containsEntry("lab.test/rack", "one")
                .containsEntry("node.kubernetes.io/kind", "lab");
        assertThat(node.getSpec().getTaints())
                .extracting(Taint::getKey, Taint::getValue, Taint::getEffect)
                .contains(tuple(Site.TAINT, "yes", "NoSchedule"));
        assertThat(node.getStatus().getAddresses())
                .extracting(NodeAddress::getType, NodeAddress::getAddress)
                .containsExactlyInAnyOrder(tuple("InternalIP", machine.address()), tuple("Hostname", machine.name()));
        assertThat(node.getStatus().getDaemonEndpoints().getKubeletEndpoint().getPort())
                .isEqualTo(10250);
        assertThat(node.getStatus().getConditions())
                .extracting(NodeCondition::getType, NodeCondition::getStatus, NodeCondition::getReason)
                .containsExactlyInAnyOrder(
                        tuple("Ready", "True", "KubeletReady"),
                        tuple("MemoryPressure", "False", "KubeletHasSufficientMemory"),
                        tuple("DiskPressure", "False", "KubeletHasNoDiskPressure"),
                        tuple("PIDPressure", "False", "KubeletHasSufficientPID"));
        NodeSystemInfo info = node.getStatus().getNodeInfo();
        assertThat(info.getKernelVersion()).isEqualTo(machine.sh("uname -r").strip());
        assertThat(info.getBootID())
                .isEqualTo(machine.sh("cat /proc/sys/kernel/random/boot_id").strip());
        assertThat(info.getContainerRuntimeVersion()).matches("containerd://v?" + Containerd.version() + ".*");
        assertThat(info.getKubeletVersion()).startsWith("v1.34.");
    }

    @Test
    void whatIsReservedIsNotAllocatable(Scenario lab) {
        Machine machine = lab.machine();
        long processors = Long.parseLong(machine.sh("getconf _NPROCESSORS_ONLN").strip());
        long memory = 1024
                * Long.parseLong(
                        machine.sh("awk '/MemTotal/ {print $2}' /proc/meminfo").strip());
        long disk = 2048 * MEBIBYTE;

        eventually(() -> {
            var status = lab.api().nodes().withName(machine.name()).get().getStatus();
            assertThat(thousandths(status.getCapacity()))
                    .containsEntry("cpu", 1000 * processors)
                    .containsEntry("memory", 1000 * memory)
                    .containsEntry("ephemeral-storage", 1000 * disk)
                    .containsEntry("pods", 1000 * 120L);
            // Both reserves, and the default hard eviction thresholds of 100Mi and 10%.
            assertThat(thousandths(status.getAllocatable()))
                    .containsEntry("cpu", 1000 * processors - 150)
                    .containsEntry("memory", 1000 * (memory - 400 * MEBIBYTE))
                    .containsEntry("pods", 1000 * 120L)
                    .hasEntrySatisfying(
                            "ephemeral-storage",
                            left -> assertThat(left / 1000).isCloseTo(disk * 9 / 10, within(1024L)));
        });
    }

    @Test
    void theLeaseBelongsToTheNodeAndIsRenewed(Scenario lab) {
        String name = lab.node().name();
        var lease = lab.api().leases().inNamespace("kube-node-lease").withName(name);
        eventually(() -> assertThat(lease.get()).isNotNull());
        var first = lease.get().getSpec().getRenewTime();

        eventually(() -> assertThat(lease.get().getSpec().getRenewTime()).isAfter(first));

        Lease renewed = lease.get();
        assertThat(renewed.getSpec().getHolderIdentity()).isEqualTo(name);
        assertThat(renewed.getSpec().getLeaseDurationSeconds()).isEqualTo(40);
        assertThat(renewed.getMetadata().getOwnerReferences())
                .extracting(OwnerReference::getUid)
                .containsExactly(
                        lab.api().nodes().withName(name).get().getMetadata().getUid());
    }

    @Test
    void theHintChainTellsOtherProgramsWhichIptablesToUse(Scenario lab) {
        String save = "iptables-" + lab.variant().tools() + "-save -t mangle";

        eventually(() -> assertThat(lab.machine().sh(save)).contains(":KUBE-IPTABLES-HINT"));
    }

    @Test
    @OursOnly
    void itRefusesToStartBesideAKubeletAndOtherwiseWarnsOfWhatItLacks(Scenario lab) {
        LabNode node = lab.bootNode();
        Agent kubelet = new Agent(node.machine(), lab.variant().asUpstream());
        kubelet.startAlone();
        eventually(
                () -> assertThat(SecurePort.anonymous(node).status("/healthz")).isEqualTo(200));

        node.agent().startAlone();

        assertThat(node.agent().awaitExit()).isEqualTo(1);
        assertThat(node.agent().log().lines().toList().getLast()).contains("kubelet");
        assertThat(node.agent().log()).doesNotContain("\tat ");

        kubelet.kill();
        node.agent()
                .configure("{noSuchField: 1, maxOpenFiles: 5, featureGates: {NoSuchGate: true}}")
                .start();

        eventually(() -> assertThat(
                        node.machine().get("127.0.0.1", 10248, "/healthz").status())
                .isEqualTo(200));
        assertThat(node.agent().log()).contains("noSuchField", "maxOpenFiles", "NoSuchGate");
    }

    private static Map<String, Long> thousandths(Map<String, Quantity> resources) {
        return resources.entrySet().stream()
                .collect(toMap(
                        Map.Entry::getKey,
                        resource -> resource.getValue()
                                .getNumericalAmount()
                                .movePointRight(3)
                                .longValue()));
    }
}

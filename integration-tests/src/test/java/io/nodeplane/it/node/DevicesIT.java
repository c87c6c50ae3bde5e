package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.Quantity;
import io.grpc.Status;
import io.nodeplane.cri.proto.Plugins;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.PluginSocket;
import io.nodeplane.lab.node.TestDevicePlugin;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Device plugins, and who holds their devices. */
@NodeTest
@Tag("plugins")
class DevicesIT {
    private static final Plugins.Allocation PLAIN = Plugins.Allocation.getDefaultInstance();

    /** The kubelet goes on offering them, so that a pod can start without its device. */
    @Test
    @OursOnly
    void aMachineThatIsInstalledAfreshOffersNoDeviceUntilItsPluginDoes(Scenario lab) {
        LabNode node = lab.bootNode();
        lab.kubectl()
                .feed("""
        apiVersion: v1
        kind: Node
        metadata: {name: %s}
        spec: {taints: [{key: %s, effect: NoSchedule}]}
        status: {capacity: {%s: "2"}}
        """.formatted(node.name(), Site.TAINT, resource(lab)), "create", "--filename=-")
                .orThrow();

        lab.cluster().join(node);

        expectCounts(lab, 0, 0);
    }

    @Test
    void aContainerGetsThePreferredDevicesWithAllThatThePluginAsksFor(Scenario lab) {
        Path library = Scratch.write(Scratch.folder("driver").resolve("library"), "linked");
        lab.machine().sh("""
                mkdir -p /var/lib/cdi
                echo '{"cdiVersion": "0.5.0", "kind": "lab.test/widget", "devices": [{"name": "all", "containerEdits": {"env": ["CDI=applied"]}}]}' >/var/lib/cdi/widget.json
                """);
        Plugins.Allocation extras = Plugins.Allocation.newBuilder()
                .addMounts(Plugins.Allocation.Mount.newBuilder()
                        .setHostPath(library.toString())
                        .setContainerPath("/library")
                        .setReadOnly(true))
                .addCdiDevices(Plugins.Allocation.CdiDevice.newBuilder().setName("lab.test/widget=all"))
                .build();
        try (TestDevicePlugin plugin = plugin(lab, extras, "a", "b", "c", "d")) {
            LabPod pod = lab.pod("user", """
                    initContainers: [{name: init, args: [echo $DEVICES], resources: {limits: {%s: 1}}}]
                    containers: [{name: main, resources: {limits: {%1$s: 2}}}]
                    """.formatted(resource(lab))).awaitReady();

            assertThat(pod.logs("--container=init")).isEqualTo("d\n");
            assertThat(pod.sh("echo $DEVICES $(cat /library) $(head -c 3 /dev/widget | wc -c)"))
                    .isEqualTo("c,d linked 3");
            assertThat(pod.sh("echo $CDI")).isEqualTo(Containerd.version().startsWith("1.6") ? "" : "applied");
            assertThat(plugin.socket().calls())
                    .map(PluginSocket.Call::method)
                    .containsExactly(
                            "GetDevicePluginOptions",
                            "GetPreferredAllocation",
                            "Allocate",
                            "GetPreferredAllocation",
                            "Allocate",
                            "PreStartContainer",
                            "PreStartContainer");
            PodResources resources = new PodResources(lab.machine());
            assertThat(PodResources.idsOf(resource(lab), resources.of(pod).getDevicesList()))
                    .containsExactly("c", "d");
            assertThat(PodResources.idsOf(resource(lab), resources.allocatable().getDevicesList()))
                    .containsExactly("a", "b", "c", "d");

            plugin.breakDevice("b");
            expectCounts(lab, 4, 3);
            expectRefusal(bound(lab, "greedy", 2), "Requested: 2, Available: 1");
            assertThat(devicesOf(bound(lab, "modest", 1))).isEqualTo("a");

            plugin.socket().remove();
            expectCounts(lab, 4, 0);
            assertThat(pod.container().getReady()).isTrue();
        }
    }

    @Test
    void aPluginThatFailsRefusesItsPodOrHoldsItsStartAndFreesTheDevice(Scenario lab) {
        try (TestDevicePlugin plugin = plugin(lab, PLAIN, "a")) {
            for (String method : List.of("GetPreferredAllocation", "Allocate")) {
                plugin.socket().refuse(method, Status.Code.INTERNAL);
                expectRefusal(bound(lab, method.toLowerCase(Locale.ROOT), 1), "told to refuse");
                plugin.socket().heal();
            }
            plugin.socket().refuse("PreStartContainer", Status.Code.INTERNAL);
            LabPod pod = bound(lab, "held", 1);
            pod.awaitWaiting("main", "CreateContainerConfigError", "told to refuse");

            plugin.socket().heal();

            assertThat(devicesOf(pod)).isEqualTo("a");
        }
    }

    /** The kubelet admits no pod meanwhile. */
    @Test
    @OursOnly
    void aPluginThatHangsHoldsUpNoOtherPodNorItsOwnPodsDeletion(Scenario lab) {
        try (TestDevicePlugin plugin = plugin(lab, PLAIN, "a")) {
            plugin.socket().hangAfter("Allocate");
            LabPod pod = bound(lab, "hanging", 1);
            eventually(() -> assertThat(plugin.socket().requests("Allocate", Object.class))
                    .hasSize(1));

            lab.pod("other", "containers: [{name: main}]").awaitReady();
            pod.delete();
            pod.awaitGone();
        }
    }

    /** Under the kubelet, each start is a restart of the kubelet. */
    @Test
    void noDeviceIsGivenOutTwiceAcrossATakeoverAKillAndAReturn(Scenario lab) {
        LabNode node = lab.own(lab.rack().boot(lab.variant().asUpstream()));
        node.agent().withoutKubeProxy().configure("nodeStatusUpdateFrequency: 1s");
        lab.cluster().join(node);
        try (TestDevicePlugin plugin = plugin(lab, PLAIN, "a", "b", "c", "d")) {
            List<Witness> holders = new ArrayList<>(List.of(Witness.of(bound(lab, "of-the-kubelet", 1))));
            List<Runnable> restarts = List.of(
                    () -> node.agent().handOverTo(lab.variant()),
                    () -> {
                        node.agent().kill();
                        node.agent().start();
                    },
                    () -> node.agent().handOverTo(lab.variant().asUpstream()));

            for (Runnable restart : restarts) {
                restart.run();
                eventually(() -> assertThat(plugin.socket().exists())
                        .as("the sign to register again")
                        .isFalse());
                expectCounts(lab, 0, 0);
                plugin.register();
                expectCounts(lab, 4, 4);
                holders.add(Witness.of(bound(lab, "holder-" + holders.size(), 1)));
            }

            assertThat(holders).map(holder -> devicesOf(holder.pod())).containsExactly("d", "c", "b", "a");
            assertThat(holders).allMatch(holder -> holder.pod().containerId().equals(holder.containerId()));
            assertThat(plugin.socket().requests("Allocate", Object.class)).hasSize(4);
        }
    }

    private static TestDevicePlugin plugin(Scenario lab, Plugins.Allocation extras, String... ids) {
        TestDevicePlugin plugin = new TestDevicePlugin(resource(lab), lab.machine(), extras, ids);
        plugin.register();
        expectCounts(lab, ids.length, ids.length);
        return plugin;
    }

    private static String resource(Scenario lab) {
        return "lab.test/" + lab.namespace();
    }

    private static LabPod bound(Scenario lab, String name, int devices) {
        return lab.pod(
                name,
                "{nodeName: %s, containers: [{name: main, resources: {limits: {%s: %d}}}]}"
                        .formatted(lab.node().name(), resource(lab), devices));
    }

    private static String devicesOf(LabPod pod) {
        return pod.awaitReady().sh("echo $DEVICES");
    }

    private static void expectRefusal(LabPod pod, String cause) {
        assertThat(pod.awaitPhase("Failed").status().getReason()).isEqualTo("UnexpectedAdmissionError");
        assertThat(pod.status().getMessage()).contains(cause);
        pod.delete();
        pod.awaitGone();
    }

    private static void expectCounts(Scenario lab, int capacity, int allocatable) {
        eventually(() -> {
            NodeStatus status = lab.nodeObject().getStatus();
            assertThat(status.getCapacity()).containsEntry(resource(lab), new Quantity(Integer.toString(capacity)));
            assertThat(status.getAllocatable())
                    .containsEntry(resource(lab), new Quantity(Integer.toString(allocatable)));
        });
    }
}

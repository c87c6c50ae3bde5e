package io.nodeplane.it.node;

import static io.nodeplane.it.node.CsiIT.PUBLISH;
import static io.nodeplane.it.node.CsiIT.STAGE;
import static io.nodeplane.it.node.CsiIT.UNPUBLISH;
import static io.nodeplane.it.node.CsiIT.UNSTAGE;
import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.cri.proto.Csi;
import io.nodeplane.cri.proto.Csi.Capabilities;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Claims;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.PluginSocket;
import io.nodeplane.lab.node.TestCsiDriver;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The agent dies, or hands the node over, while CSI volumes are in use. */
@NodeTest
@Tag("plugins")
class CsiRestartIT {
    private static final String FAST = "nodeStatusUpdateFrequency: 1s";

    /** The kubelet finds volumes only through their pods' folders, so it forgets one that is staged and not published. */
    @Test
    void killedAtEachStepWithThePodDeletedMeanwhileItLeaksNothingAndKeepsWhatIsInUse(Scenario lab) {
        LabNode node = lab.joinNode(FAST);
        try (TestCsiDriver driver = lab.csiDriver("", Capabilities.Type.STAGE_UNSTAGE_VOLUME)) {
            driver.socket().listen();
            lab.apply(Claims.onDriver(lab.namespace(), "kept", driver.name()));
            Witness keeper = Witness.of(lab.pod("keeper", Claims.user("kept")));
            keeper.pod().sh("echo kept >/data/note");
            List<String> mounts = csiMounts(lab);

            for (String step :
                    lab.runsNodeplane() ? List.of(STAGE, PUBLISH, UNPUBLISH, UNSTAGE) : List.of(PUBLISH, UNPUBLISH)) {
                String name = step.toLowerCase(Locale.ROOT);
                lab.apply(Claims.onDriver(lab.namespace(), name, driver.name()));
                int before = driver.socket().requests(step, Object.class).size();
                boolean onTheWayUp = step.equals(STAGE) || step.equals(PUBLISH);
                if (onTheWayUp) {
                    driver.socket().hangAfter(step);
                }
                LabPod pod = lab.pod(name, Claims.user(name));
                if (!onTheWayUp) {
                    pod.awaitReady();
                    driver.socket().hangAfter(step);
                    pod.delete();
                }
                eventually(() ->
                        assertThat(driver.socket().requests(step, Object.class)).hasSizeGreaterThan(before));
                assertThat(lab.nodeObject().getStatus().getVolumesInUse()).hasSize(2);
                Scratch.write(driver.disk(name).resolve("note"), "kept");

                node.agent().kill();
                pod.deleteAtOnce();
                driver.socket().heal();
                node.agent().start();

                eventually(() -> {
                    assertThat(lab.nodeObject().getStatus().getVolumesInUse())
                            .containsExactly("kubernetes.io/csi/" + driver.name() + "^kept");
                    assertThat(csiMounts(lab)).as("after a kill at %s", step).isEqualTo(mounts);
                    assertThat(node.machine().list("/var/lib/kubelet/pods"))
                            .containsExactly(keeper.pod().uid());
                    assertThat(node.machine().list("/var/lib/kubelet/plugins/kubernetes.io/csi/" + driver.name()))
                            .hasSize(1);
                });
                assertThat(driver.disk(name).resolve("note")).hasContent("kept");
                awaitRepublished(driver);
            }
            assertThat(undone(driver)).doesNotContain("kept");
            assertThat(keeper.pod().containerId()).isEqualTo(keeper.containerId());
            assertThat(keeper.pod().sh("cat /data/note")).isEqualTo("kept");
        }
    }

    @Test
    @OursOnly
    void aNodeMovesFromTheKubeletAndBackWithItsVolumesMounted(Scenario lab) {
        LabNode node = lab.own(lab.rack().boot(lab.variant().asUpstream()));
        node.agent().withoutKubeProxy().configure(FAST);
        lab.cluster().join(node);
        try (TestCsiDriver driver = lab.csiDriver("", Capabilities.Type.STAGE_UNSTAGE_VOLUME)) {
            driver.socket().listen();
            Stream.of("first", "second", "third")
                    .forEach(name -> lab.apply(Claims.onDriver(lab.namespace(), name, driver.name())));
            List<LabPod> kubelets =
                    List.of(lab.pod("first", Claims.user("first")), lab.pod("second", Claims.user("second")));
            Witness first = Witness.of(kubelets.getFirst());
            kubelets.getLast().awaitReady();
            first.pod().sh("echo kept >/data/note");

            node.agent().handOverTo(lab.variant());
            kubelets.getLast().delete();
            Witness third = Witness.of(lab.pod("third", Claims.user("third")));
            eventually(() ->
                    assertThat(lab.nodeObject().getStatus().getVolumesInUse()).hasSize(2));
            assertThat(undone(driver)).containsExactly("second", "second");

            node.agent().handOverTo(lab.variant().asUpstream());
            lab.pod("newcomer", "containers: [{name: main}]").awaitReady();
            assertThat(first.pod().sh("cat /data/note")).isEqualTo("kept");
            assertThat(undone(driver)).containsExactly("second", "second");
            for (Witness witness : List.of(first, third)) {
                assertThat(witness.pod().containerId()).isEqualTo(witness.containerId());
                witness.pod().delete();
            }
            eventually(() ->
                    assertThat(lab.nodeObject().getStatus().getVolumesInUse()).isEmpty());
            assertThat(csiMounts(lab)).isEmpty();
        }
    }

    @Test
    void aNameThatNoVolumeBacksLeavesVolumesInUse(Scenario lab) {
        LabNode node = lab.joinNode(FAST);
        node.agent().stop();
        lab.kubectl()
                .run(
                        "patch",
                        "node",
                        node.name(),
                        "--subresource=status",
                        "--patch=status: {volumesInUse: [kubernetes.io/csi/gone.lab.test^disk]}");

        node.agent().start();

        eventually(
                () -> assertThat(lab.nodeObject().getStatus().getVolumesInUse()).isEmpty());
    }

    /** A restarted agent stages and publishes again, which the next step must not take for its own pod's call. */
    private static void awaitRepublished(TestCsiDriver driver) {
        eventually(() -> {
            List<PluginSocket.Call> calls = driver.socket().calls().reversed();
            assertThat(calls.stream().takeWhile(call -> !call.method().equals("GetInfo")))
                    .anyMatch(call -> call.request() instanceof Csi.PublishRequest request
                            && request.getVolumeId().equals("kept"));
        });
    }

    /** The handle of each call to unpublish or unstage. */
    private static List<String> undone(TestCsiDriver driver) {
        return Stream.of(UNPUBLISH, UNSTAGE)
                .flatMap(method -> driver.socket().requests(method, Csi.VolumeAtPath.class).stream())
                .map(Csi.VolumeAtPath::getVolumeId)
                .toList();
    }

    private static List<String> csiMounts(Scenario lab) {
        return lab.machine().mountPoints().stream()
                .filter(path -> path.matches("/var/lib/kubelet/.*kubernetes.io[/~]csi/.*"))
                .distinct()
                .sorted()
                .toList();
    }
}

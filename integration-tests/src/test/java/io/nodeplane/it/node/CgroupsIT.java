package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.LabNode;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The limits that the kernel holds for the node, its QoS classes, pods and containers. */
@NodeTest
class CgroupsIT {
    private static final String CONFIG = """
            kubeReserved: {cpu: 100m, memory: 200Mi, pid: '1000'}
            systemReserved: {cpu: 50m, memory: 100Mi}
            podPidsLimit: 500
            """;

    private static final Map<String, String> PODS = Map.of(
            "guaranteed", """
                    containers:
                    - {name: a, resources: {limits: {cpu: 150m, memory: 64Mi}}}
                    - {name: b, resources: {limits: {cpu: 100m, memory: 32Mi}}}
                    """,
            "capped", """
                    initContainers:
                    - {name: sidecar, restartPolicy: Always, resources: {requests: {cpu: 20m, memory: 16Mi}, limits: {cpu: 100m, memory: 32Mi}}}
                    - {name: init, args: ['true'], resources: {requests: {cpu: 200m, memory: 16Mi}, limits: {cpu: 300m, memory: 48Mi}}}
                    containers:
                    - {name: a, resources: {requests: {cpu: 50m, memory: 100Mi}, limits: {cpu: 200m, memory: 128Mi}}}
                    """,
            "half-capped", """
                    containers:
                    - {name: a, resources: {requests: {cpu: 30m, memory: 200Mi}, limits: {cpu: 500m, memory: 256Mi}}}
                    - {name: b, resources: {requests: {cpu: 1m}}}
                    """,
            "best-effort", "containers: [{name: a}]");

    private static final Set<String> CONTAINERS = Set.of(
            "guaranteed/a",
            "guaranteed/b",
            "capped/sidecar",
            "capped/a",
            "half-capped/a",
            "half-capped/b",
            "best-effort/a");

    @Test
    void everyLevelHasTheLimitsThatTheKubeletSets(Scenario lab) {
        compareWithTheKubelet(lab);
    }

    @Test
    @Tag("slow")
    @Tag("cgroup2")
    void onCgroupV2EveryLevelHasTheLimitsThatTheKubeletSets(Scenario lab) {
        assertThat(compareWithTheKubelet(lab)).containsEntry("guaranteed/a memory.oom.group", "1");
    }

    @Test
    void withoutQosLevelsContainersAreStillLimited(Scenario lab) {
        LabNode node = lab.bootNode();
        Manifests.writeStatic(
                node,
                Manifests.pod(
                        "default",
                        "flat",
                        "containers: [{name: main, resources: {limits: {cpu: 200m, memory: 64Mi}}}]"));
        node.agent()
                .configure("{cgroupsPerQOS: false, enforceNodeAllocatable: []}")
                .startAlone();
        Cgroups cgroups = new Cgroups(node.machine());

        eventually(() -> assertThat(node.containerd().tasks()).anySatisfy(task -> {
            assertThat(cgroups.memoryLimit(task.cgroup())).isEqualTo("67108864");
            assertThat(cgroups.cpuQuota(task.cgroup())).isEqualTo("20000");
        }));
        assertThat(cgroups.all()).noneMatch(folder -> folder.contains("kubepods"));
    }

    @Test
    void aPodIsResizedInPlace(Scenario lab) {
        LabPod pod = lab.pod("elastic", "containers: [{name: main, resources: {limits: {cpu: 100m, memory: 64Mi}}}]")
                .awaitReady();
        Cgroups cgroups = new Cgroups(lab.machine());
        String container = Cgroups.of(lab, pod);
        List<String> levels = List.of(container, Cgroups.parentOf(container));
        assertThat(levels).extracting(cgroups::cpuQuota, cgroups::memoryLimit).containsOnly(tuple("10000", "67108864"));

        resize(lab, "{cpu: 200m, memory: 96Mi}");

        eventually(() -> {
            assertThat(levels)
                    .extracting(cgroups::cpuQuota, cgroups::memoryLimit)
                    .containsOnly(tuple("20000", "100663296"));
            assertThat(pod.container().getResources().getLimits())
                    .containsEntry("cpu", new Quantity("200m"))
                    .containsEntry("memory", new Quantity("96Mi"));
            assertThat(pod.condition("PodResizeInProgress")).isEmpty();
        });

        resize(lab, "{cpu: 4000, memory: 96Mi}");

        eventually(() -> assertThat(pod.condition("PodResizePending")).isEqualTo("True Infeasible"));
        assertThat(levels).extracting(cgroups::cpuQuota).containsOnly("20000");
        assertThat(pod.container().getRestartCount()).isZero();
    }

    private static void resize(Scenario lab, String resources) {
        String patch =
                "spec: {containers: [{name: main, resources: {requests: %1$s, limits: %1$s}}]}".formatted(resources);
        lab.kubectl().run("patch", "pod", "elastic", "--subresource=resize", "--patch=" + patch);
    }

    /** Runs the same pods under the kubelet and under the agent that is being tested, and returns what both set. */
    private static Map<String, String> compareWithTheKubelet(Scenario lab) {
        LabNode oracle = runPods(lab, lab.variant().asUpstream());
        LabNode node = runPods(lab, lab.variant());

        eventually(() -> assertThat(settings(node)).containsExactlyInAnyOrderEntriesOf(settings(oracle)));

        Map<String, String> agreed = settings(node);
        assertThat(agreed).containsValues("67108864", "100663296", "/kubepods/besteffort");
        return agreed;
    }

    private static LabNode runPods(Scenario lab, Variant variant) {
        LabNode node = lab.own(lab.rack().boot(variant));
        PODS.forEach((name, spec) -> Manifests.writeStatic(node, Manifests.pod("default", name, spec)));
        node.agent().configure(CONFIG).startAlone();
        eventually(() -> {
            node.agent().requireAlive();
            assertThat(node.containerd().tasks())
                    .extracting(task -> nameOf(task, node))
                    .containsAll(CONTAINERS)
                    .doesNotContain("capped/init");
        });
        return node;
    }

    /** Every limit at every level, under names that hold no UID. */
    private static Map<String, String> settings(LabNode node) {
        Map<String, String> settings = new TreeMap<>();
        Map<String, String> groups = new TreeMap<>(Map.of(
                "node",
                "/kubepods",
                "burstable class",
                "/kubepods/burstable",
                "best-effort class",
                "/kubepods/besteffort"));
        for (Containerd.Task task : node.containerd().tasks()) {
            String name = nameOf(task, node);
            String podGroup = Cgroups.parentOf(task.cgroup());
            groups.put(name, task.cgroup());
            groups.put("pod " + Cgroups.parentOf(name), podGroup);
            settings.put(name + " class", Cgroups.parentOf(podGroup));
            settings.put(name + " oom_score_adj", Integer.toString(task.oomScoreAdjustment()));
        }
        Cgroups cgroups = new Cgroups(node.machine());
        groups.forEach((level, group) ->
                cgroups.limits(group).forEach((file, value) -> settings.put(level + " " + file, value)));
        return settings;
    }

    private static String nameOf(Containerd.Task task, LabNode node) {
        return task.pod().replace("-" + node.name(), "") + "/" + (task.name().isEmpty() ? "sandbox" : task.name());
    }
}

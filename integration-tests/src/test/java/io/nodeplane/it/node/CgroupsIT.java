package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.it.node.Patience.throughout;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.node.Agent;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.LabNode;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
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

    /** 105m is no whole percent of a CPU, which is what systemd counts in. */
    private static final Map<String, String> PODS = Map.of(
            "guaranteed", """
                    containers:
                    - {name: a, resources: {limits: {cpu: 150m, memory: 64Mi}}}
                    - {name: b, resources: {limits: {cpu: 105m, memory: 32Mi}}}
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

    /** One story, as two nodes take minutes to fill in a guest kernel. */
    @Test
    @Tag("slow")
    @Tag("cgroup2")
    void underSystemdTheKubeletsLimitsLastAsLongAsThePods(Scenario lab) throws IOException {
        LabNode oracle =
                runPods(lab.own(lab.rack().bootWithSystemd(lab.variant().asUpstream())));
        LabNode node = runPods(lab.own(lab.rack().bootWithSystemd(lab.variant())));
        assertThat(node.machine().sh("cat /proc/1/comm")).isEqualToIgnoringNewLines("systemd");

        assertThat(awaitAgreement(node, oracle)).containsEntry("guaranteed/a memory.oom.group", "1");
        limitsSurviveAReload(node, oracle);
        theKubeletsSlicesGoAfterATakeover(oracle, lab.variant());
        restartingTheAgentRestartsNothing(node);
        aSliceThatStoppedEarlyLeavesNoDropIn(node);
        removedPodsLeaveNoSlice(node);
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

    private static void limitsSurviveAReload(LabNode node, LabNode oracle) {
        Map<String, String> lasting = settings(node);
        // A container's scope is runc's. It tells systemd nothing of memory.oom.group, and a quota in whole percent.
        CONTAINERS.forEach(container -> lasting.remove(container + " memory.oom.group"));
        lasting.put("guaranteed/b cpu.max", "11000 100000");

        reloadSystemd(oracle);
        reloadSystemd(node);

        assertThat(settings(node)).containsAllEntriesOf(lasting).containsExactlyInAnyOrderEntriesOf(settings(oracle));
    }

    /** They are transient units, which ours are not. The successor has no manifests. */
    private static void theKubeletsSlicesGoAfterATakeover(LabNode node, Variant successor) {
        Cgroups cgroups = new Cgroups(node.machine());
        Map<String, String> ofAllPods = cgroups.limits(cgroups.ofPods());
        node.agent().kill();

        Agent agent = new Agent(node.machine(), successor);
        agent.configure("{cgroupDriver: systemd, kubeReserved: {memory: 1Gi}}").startAlone();

        eventually(() -> {
            agent.requireAlive();
            assertThat(cgroups.tracesOfPodSlices()).isEmpty();
        });
        Map<String, String> changed = cgroups.limits(cgroups.ofPods());
        assertThat(changed.get("memory.max")).isNotEqualTo(ofAllPods.get("memory.max"));
        reloadSystemd(node);
        assertThat(cgroups.limits(cgroups.ofPods())).isEqualTo(changed);
        agent.kill();
    }

    private static void restartingTheAgentRestartsNothing(LabNode node) {
        List<Containerd.Task> tasks = node.containerd().tasks();
        Map<String, String> settings = settings(node);

        node.agent().kill();
        node.agent().start();

        // A new pod shows that the agent is at work again.
        Manifests.writeStatic(node, Manifests.pod("default", "late", "containers: [{name: a}]"));
        eventually(() -> assertThat(node.containerd().tasks())
                .extracting(task -> nameOf(task, node))
                .contains("late/a"));
        throughout(
                Duration.ofSeconds(10),
                () -> assertThat(node.containerd().tasks())
                        .filteredOn(task -> !task.pod().startsWith("late"))
                        .containsExactlyInAnyOrderElementsOf(tasks));
        assertThat(settings(node)).containsAllEntriesOf(settings);
    }

    /** As after a crash in the midst of a removal. */
    private static void aSliceThatStoppedEarlyLeavesNoDropIn(LabNode node) throws IOException {
        Cgroups cgroups = new Cgroups(node.machine());
        String slice = node.containerd().tasks().stream()
                .filter(task -> task.pod().startsWith("late"))
                .map(task -> Cgroups.parentOf(task.cgroup()).replaceFirst(".*/", ""))
                .findFirst()
                .orElseThrow();

        node.agent().kill();
        Files.delete(node.agent().manifests().resolve("late.yaml"));
        node.machine().sh("systemctl kill --signal=KILL %1$s; systemctl stop %1$s".formatted(slice));
        node.agent().start();

        eventually(() -> assertThat(cgroups.tracesOfPodSlices()).noneMatch(trace -> trace.contains(slice)));
    }

    private static void removedPodsLeaveNoSlice(LabNode node) throws IOException {
        Cgroups cgroups = new Cgroups(node.machine());
        assertThat(cgroups.tracesOfPodSlices())
                .anyMatch(trace -> trace.contains(" active "))
                .anyMatch(trace -> trace.endsWith(".conf"))
                .anyMatch(trace -> trace.startsWith(Cgroups.ROOT));

        for (String pod : PODS.keySet()) {
            Files.delete(node.agent().manifests().resolve(pod + ".yaml"));
        }

        eventually(() -> {
            assertThat(node.containerd().tasks()).isEmpty();
            assertThat(cgroups.tracesOfPodSlices()).isEmpty();
        });
    }

    private static void reloadSystemd(LabNode node) {
        // systemd writes the groups' files after it has answered the reload, and before it answers again.
        node.machine().sh("systemctl daemon-reload; systemctl is-active kubepods.slice");
    }

    /** Runs the same pods under the kubelet and under the agent that is being tested, and returns what both set. */
    private static Map<String, String> compareWithTheKubelet(Scenario lab) {
        LabNode oracle = runPods(lab.own(lab.rack().boot(lab.variant().asUpstream())));
        return awaitAgreement(runPods(lab.bootNode()), oracle);
    }

    private static Map<String, String> awaitAgreement(LabNode node, LabNode oracle) {
        eventually(() -> assertThat(settings(node)).containsExactlyInAnyOrderEntriesOf(settings(oracle)));

        Map<String, String> agreed = settings(node);
        assertThat(agreed).containsValues("67108864", "100663296", new Cgroups(node.machine()).ofPods("besteffort"));
        return agreed;
    }

    private static LabNode runPods(LabNode node) {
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
        Cgroups cgroups = new Cgroups(node.machine());
        Map<String, String> settings = new TreeMap<>();
        Map<String, String> groups = new TreeMap<>(Map.of(
                "node",
                cgroups.ofPods(),
                "burstable class",
                cgroups.ofPods("burstable"),
                "best-effort class",
                cgroups.ofPods("besteffort")));
        for (Containerd.Task task : node.containerd().tasks()) {
            String name = nameOf(task, node);
            String podGroup = Cgroups.parentOf(task.cgroup());
            groups.put(name, task.cgroup());
            groups.put("pod " + Cgroups.parentOf(name), podGroup);
            settings.put(name + " class", Cgroups.parentOf(podGroup));
            settings.put(name + " oom_score_adj", Integer.toString(task.oomScoreAdjustment()));
        }
        groups.forEach((level, group) ->
                cgroups.limits(group).forEach((file, value) -> settings.put(level + " " + file, value)));
        return settings;
    }

    private static String nameOf(Containerd.Task task, LabNode node) {
        return task.pod().replace("-" + node.name(), "") + "/" + (task.name().isEmpty() ? "sandbox" : task.name());
    }
}

package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.Quantity;
import io.nodeplane.cri.proto.Plugins;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.node.LabNode;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Exclusive CPUs, pinned memory, huge pages and reserved cgroups, as the kernel sees them. */
@NodeTest
@Tag("plugins")
class PlacementIT {
    private static final String GUARANTEED = "containers: [{name: main, resources: {limits: {cpu: 1, memory: 64Mi}}}]";

    @Test
    void aGuaranteedContainerGetsACpuThatNoOtherMayUseUntilItIsDeleted(Scenario lab) {
        LabNode node = lab.joinNode("""
                cpuManagerPolicy: static
                reservedSystemCPUs: "0"
                cpuManagerReconcilePeriod: 1s
                topologyManagerPolicy: single-numa-node
                memoryManagerPolicy: Static
                evictionHard: {memory.available: 100Mi}
                reservedMemory: [{numaNode: 0, limits: {memory: 100Mi}}]
                """);
        LabPod sharing = lab.pod("sharing", "containers: [{name: main}]").awaitReady();
        List<Integer> all = cpusOf(sharing);

        LabPod pinned = lab.pod("pinned", GUARANTEED).awaitReady();

        List<Integer> own = cpusOf(pinned);
        assertThat(own).hasSize(1).doesNotContain(0);
        eventually(() -> assertThat(cpusOf(sharing)).hasSize(all.size() - 1).doesNotContainAnyElementsOf(own));
        assertThat(pinned.sh("cat /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu.max 2>/dev/null || true"))
                .matches("-1|max .*");
        assertThat(lab.nodeObject().getStatus().getAllocatable())
                .containsEntry("cpu", new Quantity(Integer.toString(all.size() - 1)));

        for (Variant next : List.of(lab.variant(), lab.variant().asUpstream(), lab.variant())) {
            node.agent().withoutKubeProxy().handOverTo(next);
            LabPod later = lab.pod("under-" + next.upstream() + "-" + System.nanoTime(), "containers: [{name: main}]")
                    .awaitReady();
            Plugins.ContainerResources held = new PodResources(node.machine()).of(pinned);
            assertThat(held.getCpusList()).containsExactly(own.getFirst().longValue());
            assertThat(held.getMemoryList())
                    .singleElement()
                    .matches(memory ->
                            memory.getSize() == 64 << 20 && memory.getTopology().getNodesCount() == 1);
            assertThat(cpusOf(later)).doesNotContainAnyElementsOf(own);
        }

        eventually(
                () -> assertThat(new PodResources(node.machine()).allocatable().getCpusList())
                        .hasSize(all.size() - 1));
        pinned.delete();
        eventually(() -> assertThat(cpusOf(sharing)).isEqualTo(all));
    }

    /** The pages are the whole kernel's, so the machine is only told that it has some. {@link HugePagesIT} has real ones. */
    @Test
    void hugePagesAreOfferedTakenOffMemoryAndMounted(Scenario lab) {
        LabNode node = lab.bootNode();
        node.machine()
                .sh(
                        "echo 8 >/run/tmp/pages; mount --bind /run/tmp/pages /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages");
        node.agent().configure("evictionHard: {memory.available: 100Mi}");
        lab.cluster().join(node);

        LabPod pod = lab.pod("paged", """
                volumes: [{name: pages, emptyDir: {medium: HugePages}}]
                containers: [{name: main, resources: {limits: {hugepages-2Mi: 10Mi, memory: 64Mi}}, volumeMounts: [{name: pages, mountPath: /pages}]}]
                """).awaitReady();
        LabPod tooMany = lab.pod(
                "too-many",
                "{nodeName: %s, containers: [{name: main, resources: {limits: {hugepages-2Mi: 8Mi, memory: 64Mi}}}]}"
                        .formatted(node.name()));

        NodeStatus status = lab.nodeObject().getStatus();
        assertThat(status.getAllocatable()).containsEntry("hugepages-2Mi", new Quantity("16Mi"));
        assertThat(status.getCapacity()
                        .get("memory")
                        .subtract(status.getAllocatable().get("memory")))
                .isEqualByComparingTo(new Quantity("116Mi"));
        assertThat(pod.sh("grep ' /pages ' /proc/mounts")).contains("hugetlbfs", "pagesize=2M");
        assertThat(tooMany.awaitPhase("Failed").status().getReason()).isEqualTo("OutOfhugepages-2Mi");
    }

    @Test
    void theHostsOwnCgroupsAreHeldToTheirReservations(Scenario lab) {
        LabNode node = lab.bootNode();
        boolean unified = Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers"));
        node.machine()
                .sh("for root in /sys/fs/cgroup" + (unified ? "" : "/*") + "; do mkdir -p $root/kube $root/host; done");
        node.agent().configure("""
                enforceNodeAllocatable: [pods, kube-reserved, system-reserved-compressible]
                kubeReservedCgroup: /kube
                systemReservedCgroup: /host
                kubeReserved: {cpu: 250m, memory: 200Mi, pid: "500"}
                systemReserved: {cpu: 500m, memory: 100Mi}
                """);
        lab.cluster().join(node);

        String files = unified
                ? "kube/cpu.weight kube/memory.max kube/pids.max host/cpu.weight"
                : "cpu/kube/cpu.shares memory/kube/memory.limit_in_bytes pids/kube/pids.max cpu/host/cpu.shares";
        eventually(() -> assertThat(
                        node.machine().sh("cd /sys/fs/cgroup; cat " + files).lines())
                .containsExactly(unified ? "10" : "256", "209715200", "500", unified ? "20" : "512"));
        assertThat(node.machine()
                        .sh("cat /sys/fs/cgroup/"
                                + (unified ? "host/memory.max" : "memory/host/memory.limit_in_bytes")))
                .doesNotContain("104857600");
    }

    private static List<Integer> cpusOf(LabPod pod) {
        BigInteger mask = new BigInteger(
                pod.sh("sed -n 's/^Cpus_allowed:.//p' /proc/1/status").replace(",", ""), 16);
        return IntStream.range(0, mask.bitLength())
                .filter(mask::testBit)
                .boxed()
                .toList();
    }
}

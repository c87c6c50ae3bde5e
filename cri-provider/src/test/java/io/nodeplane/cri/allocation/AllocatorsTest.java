package io.nodeplane.cri.allocation;

import static io.nodeplane.agent.spec.TestPods.guaranteed;
import static io.nodeplane.agent.spec.TestPods.guaranteedContainer;
import static io.nodeplane.agent.spec.TestPods.named;
import static io.nodeplane.cri.allocation.TestMachines.set;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.nodeplane.agent.admission.AdmissionFailure;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.config.Capacity;
import io.nodeplane.agent.config.Placement;
import io.nodeplane.agent.config.TestSettings;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.task.Lazy;
import io.nodeplane.cri.cpu.CpuManager;
import io.nodeplane.cri.memory.MemoryManager;
import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The CPU and memory managers together, on two sockets of four cores with two threads. Node 1 has a huge page of 1 GiB. */
class AllocatorsTest {
    private static final String CONFIG = """
            cpuManagerPolicy: static, reservedSystemCPUs: '0,8', memoryManagerPolicy: Static, evictionHard: {memory.available: 1Gi},
            reservedMemory: [{numaNode: 0, limits: {memory: 1Gi}}], topologyManagerPolicy:\s""";

    @TempDir
    Path root;

    private Allocators allocators;

    @Test
    void cpusAndMemoryComeFromOneNodeAndSurviveARestart() throws Exception {
        start("single-numa-node");
        assertThat(place(guaranteed("a", "2", "2Gi"))).containsExactly("1,9 on 0");
        assertThat(place(guaranteed("b", "2", "2Gi"))).containsExactly("4,12 on 1");

        start("single-numa-node");

        assertThat(allocators.holders()).containsExactlyInAnyOrder("a", "b");
        assertThat(place(guaranteed("c", "500m", "1Gi"))).containsExactly("0,2-3,5-8,10-11,13-15 on 0");
        assertThat(refusalOf(guaranteed("d", "2", "2Gi"))).isEqualTo("TopologyAffinityError");
        allocators.release("a");
        assertThat(place(guaranteed("d", "2", "2Gi"))).containsExactly("1,9 on 0");
    }

    @ParameterizedTest
    @CsvSource({
        "none, 10, 1Gi, ''",
        "best-effort, 10, 1Gi, ''",
        "restricted, 10, 1Gi, TopologyAffinityError",
        "restricted, 10, 5Gi, ''",
        "single-numa-node, 10, 5Gi, TopologyAffinityError",
        "best-effort, 2, 7Gi, UnexpectedAdmissionError",
        "none, 15, 1Gi, UnexpectedAdmissionError"
    })
    void eachPolicyDemandsItsDegreeOfAlignment(String policy, String cpus, String memory, String refusal)
            throws Exception {
        start(policy);

        assertThat(refusalOf(guaranteed("a", cpus, memory))).isEqualTo(refusal);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"container | 1-2,9-10 on 0 | 4-5,12-13 on 1", "pod | 4-5,12-13 on 1 | 6-7,14-15 on 1"})
    void theScopeSaysWhetherAPodsContainersShareANode(String scope, String first, String second) throws Exception {
        start("single-numa-node, topologyManagerScope: " + scope);

        assertThat(place(named(
                        "a",
                        "containers: [%s, %s]"
                                .formatted(
                                        guaranteedContainer("x", "4", "1Gi"), guaranteedContainer("y", "4", "1Gi")))))
                .containsExactly(first, second);
    }

    @Test
    void aPodHoldsNoMoreThanItsPeak() throws Exception {
        start("single-numa-node");

        assertThat(place(named(
                        "a",
                        "{initContainers: [%s], containers: [%s]}"
                                .formatted(
                                        guaranteedContainer("i", "4", "2Gi"), guaranteedContainer("m", "2", "2Gi")))))
                .containsExactly("1-2,9-10 on 0", "1,9 on 0");
        assertThat(place(guaranteed("b", "2", "1Gi"))).containsExactly("3,11 on 0");
    }

    @Test
    void hugePagesDrawAContainerToTheNodeThatHasThem() throws Exception {
        start("restricted");

        assertThat(place(named(
                        "a", "containers: [%s]".formatted(guaranteedContainer("m", "2", "1Gi, hugepages-1Gi: 1Gi")))))
                .containsExactly("4,12 on 1");
    }

    @Test
    void aPodWaitsForWhatAStoppingPodHoldsAndIsNotRefused() throws Exception {
        start("none");
        place(guaranteed("a", "14", "1Gi"));
        allocators.waitForPodsThat("a"::equals);

        assertThatIOException()
                .isThrownBy(() -> place(guaranteed("b", "1", "1Gi")))
                .isNotInstanceOf(AdmissionFailure.class);
    }

    @Test
    void ofTwoPairsOfNodesTheCloserWinsIfAskedFor() throws Exception {
        MachineTopology machine = TestMachines.of(root.resolve("four"), 2, 2, 2, 1);
        List<List<TopologyHint>> pairs = List.of(TopologyHint.among(
                machine.nodeIds(), nodes -> nodes.size() >= 2, nodes -> nodes.size() >= 2 && !nodes.contains(0)));

        assertThat(new Alignment(Placement.TopologyPolicy.RESTRICTED, false, machine).choose(pairs))
                .contains(set("1-2"));
        assertThat(new Alignment(Placement.TopologyPolicy.RESTRICTED, true, machine).choose(pairs))
                .contains(set("2-3"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "null", "{", "{\"entries\": {\"a\": {\"main\": \"x\"}}}"})
    void aDamagedCheckpointIsNamedAndKept(String text) throws IOException {
        Path file = Files.writeString(root.resolve("cpu_manager_state"), text);

        assertThatIOException()
                .isThrownBy(() -> start("none"))
                .withMessageContainingAll(file.toString(), "drain the node");
        assertThat(file).hasContent(text);
    }

    private void start(String policy) throws IOException {
        AgentSettings settings = TestSettings.of(CONFIG + policy);
        MachineTopology machine = TestMachines.of(root.resolve("sys"), 2, 1, 4, 2);
        Capacity capacity = Capacity.of(
                new ResourceList(Map.of("cpu", 16_000L, "memory", 8L << 30, "hugepages-1Gi", 1L << 30)),
                settings.limits(),
                settings.eviction().thresholds());
        allocators = new Allocators(settings.limits().placement(), new Lazy<>(() -> machine));
        allocators.add(new MemoryManager(settings.limits().placement(), capacity, machine, root));
        allocators.add(new CpuManager(settings.limits(), machine, root, () -> {}));
    }

    /** Each container's CPUs and NUMA nodes, as the runtime gets them. */
    private List<String> place(NodePod pod) throws IOException, InterruptedException {
        allocators.allocate(pod);
        List<String> places = new ArrayList<>();
        for (PodContainer container : pod.containers()) {
            Cri.Resources resources = allocators
                    .configure(pod, container, Cri.ContainerConfig.getDefaultInstance())
                    .getLinux()
                    .getResources();
            places.add(resources.getCpusetCpus() + " on " + resources.getCpusetMems());
        }
        return places;
    }

    private String refusalOf(NodePod pod) throws IOException, InterruptedException {
        try {
            allocators.allocate(pod);
            return "";
        } catch (AdmissionFailure refusal) {
            return refusal.reason();
        }
    }
}

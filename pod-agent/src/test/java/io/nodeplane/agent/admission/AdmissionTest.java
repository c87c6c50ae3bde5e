package io.nodeplane.agent.admission;

import static io.nodeplane.agent.spec.TestPods.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Taint;
import io.nodeplane.agent.config.EvictionSignal.Pressure;
import io.nodeplane.agent.config.TestSettings;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.agent.spec.TestPods;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On a node with two cores, 1 GiB and room for three pods. */
class AdmissionTest {
    private static final String ADMITTED = "admitted";
    private static final String PLAIN = "containers: [{name: a}]";

    private final Node node = TestPods.parse("""
            metadata: {name: node-a, labels: {disk: ssd}}
            spec: {}
            status: {allocatable: {cpu: '64', example.com/dongle: '2'}}
            """, Node.class);
    private final ResourceList allocatable =
            new ResourceList(Map.of("cpu", 2000L, "memory", 1L << 30, "ephemeral-storage", 10L << 30, "pods", 3L));
    private final List<NodePod> active = new ArrayList<>();
    private final Set<Pressure> pressures = new TreeSet<>();
    private boolean shuttingDown;
    private String config = "";

    @ParameterizedTest
    @CsvSource({
        "cpu, 1500m, 500m, 501m",
        "memory, 1000Mi, 24Mi, 25Mi",
        "ephemeral-storage, 9Gi, 1Gi, 1025Mi",
        "example.com/dongle, 1, 1, 2"
    })
    void aPodMayTakeExactlyWhatIsLeft(String resource, String used, String left, String tooMuch) {
        active.add(requesting(resource, used));

        assertThat(verdict(requesting(resource, left))).isEqualTo(ADMITTED);
        assertThat(verdict(requesting(resource, tooMuch))).isEqualTo("OutOf" + resource);
    }

    @Test
    void theRefusalGivesTheKubeletsNumbers() {
        active.add(requesting("cpu", "1500m"));

        assertThat(admission().refusal(requesting("cpu", "1")).orElseThrow())
                .hasMessage("Node didn't have enough resource: cpu, requested: 1000, used: 1500, capacity: 2000");
    }

    @Test
    void podsAreCountedToo() {
        active.addAll(List.of(pod(PLAIN), pod(PLAIN)));
        assertThat(verdict(pod(PLAIN))).isEqualTo(ADMITTED);

        active.add(pod(PLAIN));
        assertThat(verdict(pod(PLAIN))).isEqualTo("OutOfpods");
    }

    @Test
    void anOvercommittedResourceRefusesOnlyThoseThatAskForIt() {
        active.add(requesting("cpu", "3"));

        assertThat(verdict(requesting("cpu", "0"))).isEqualTo(ADMITTED);
        assertThat(verdict(requesting("memory", "1Mi"))).isEqualTo(ADMITTED);
    }

    @Test
    void anExtendedResourceThatTheNodeDoesNotListIsLeftToTheScheduler() {
        assertThat(verdict(requesting("example.com/licence", "5"))).isEqualTo(ADMITTED);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            initContainers: [{name: i, resources: {requests: {cpu: 2}}}]                        | admitted
            initContainers: [{name: i, resources: {requests: {cpu: 3}}}]                        | OutOfcpu
            initContainers: [{name: i, restartPolicy: Always, resources: {requests: {cpu: 1}}}] | OutOfcpu
            overhead: {cpu: 501m}                                                               | OutOfcpu
            resources: {requests: {cpu: 3}}                                                     | OutOfcpu
            """)
    void aPodNeedsItsPeak(String more, String verdict) {
        assertThat(verdict(pod("{containers: [{name: a, resources: {requests: {cpu: 1500m}}}], " + more + "}")))
                .isEqualTo(verdict);
    }

    @Test
    void criticalAndStaticPodsAreAdmittedToAFullNodeUnderPressure() {
        pressures.add(Pressure.DISK);
        active.add(requesting("cpu", "2"));
        NodePod critical = requesting("cpu", "2");
        critical.spec().setPriority(2_000_000_000);

        assertThat(verdict(critical)).isEqualTo(ADMITTED);
        assertThat(verdict(fromAFile(requesting("cpu", "2")))).isEqualTo(ADMITTED);
        assertThat(admission().victimsOf(critical)).isEqualTo(active);
    }

    @Test
    void aCriticalPodThatWouldNotFitEvenSoIsRefusedAndPreemptsNone() {
        active.addAll(List.of(requesting("cpu", "1"), fromAFile(requesting("cpu", "1"))));
        NodePod critical = fromAFile(requesting("cpu", "1500m"));

        assertThat(verdict(critical)).isEqualTo("UnexpectedAdmissionError");
        assertThat(admission().victimsOf(critical)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"200m, 200m", "250m, 700m", "800m, 700m 200m", "950m, 1100m", "1250m, 1100m 200m", "1500m, 1100m 700m"})
    void aGuaranteedPodIsPreemptedOnlyIfTheOthersHoldTooLittle(String wanted, String victims) {
        active.addAll(
                List.of(
                        requesting("cpu", "700m"),
                        requesting("cpu", "200m"),
                        pod(
                                "containers: [{name: a, resources: {requests: {cpu: 1100m, memory: 1Mi}, limits: {cpu: 1100m, memory: 1Mi}}}]")));

        assertThat(admission().victimsOf(fromAFile(requesting("cpu", wanted))))
                .map(pod -> pod.containers().getFirst().requests().get("cpu") + "m")
                .containsExactly(victims.split(" ", -1));
    }

    @Test
    void aNodeThatIsShuttingDownRefusesEvenACriticalPod() {
        shuttingDown = true;

        assertThat(verdict(fromAFile(pod(PLAIN)))).isEqualTo("NodeShutdown");
    }

    @Test
    void aPodWithCpusOfItsOwnCannotBeResized() {
        config = "cpuManagerPolicy: static, reservedSystemCPUs: '0'";

        assertThat(admission().holdResize(TestPods.guaranteed("a", "1", "1Mi")))
                .map(Admission.HeldResize::reason)
                .contains("Infeasible");
        assertThat(admission().holdResize(requesting("cpu", "1"))).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "10.0.0.1, 80, TCP, 10.0.0.1, NodePorts",
        "'',       80, TCP, 10.0.0.1, NodePorts",
        "10.0.0.1, 80, TCP, 0.0.0.0,  NodePorts",
        "10.0.0.1, 80, TCP, 10.0.0.2, admitted",
        "'',       80, UDP, '',       admitted",
        "'',       81, TCP, '',       admitted"
    })
    void hostPortsClashOnTheSameProtocolAndAddress(
            String takenIp, int takenPort, String takenProtocol, String wantedIp, String verdict) {
        active.add(listening(takenIp, takenPort, takenProtocol));

        assertThat(verdict(listening(wantedIp, 80, "TCP"))).isEqualTo(verdict);
    }

    @Test
    void containerPortsDoNotClash() {
        active.add(listening("", 0, "TCP"));

        assertThat(verdict(listening("", 0, "TCP"))).isEqualTo(ADMITTED);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            nodeSelector: {disk: ssd}                                   | admitted
            nodeSelector: {disk: ssd, zone: a}                          | NodeAffinity
            os: {name: linux}                                           | admitted
            os: {name: windows}                                         | PodOSNotSupported
            securityContext: {sysctls: [{name: kernel.sem, value: x}]}  | SysctlForbidden
            """)
    void aPodThatDoesNotSuitTheNodeIsRefusedWithTheKubeletsReason(String spec, String verdict) {
        assertThat(verdict(pod(spec))).isEqualTo(verdict);
    }

    @Test
    void aRunningPodIsNotObjectedToForRoomOrPlacement() {
        assertThat(admission().objection(requesting("cpu", "9"))).isEmpty();
        assertThat(admission().objection(pod("nodeSelector: {zone: a}"))).isEmpty();
        assertThat(admission().objection(pod("os: {name: windows}"))).isPresent();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            NoSchedule | []                                                 | admitted
            NoExecute  | []                                                 | TaintToleration
            NoExecute  | [{key: team, value: red}]                          | admitted
            NoExecute  | [{key: team, value: blue}]                         | TaintToleration
            NoExecute  | [{key: team, operator: Exists, effect: NoExecute}] | admitted
            NoExecute  | [{key: team, value: red, effect: NoSchedule}]      | TaintToleration
            NoExecute  | [{key: other, operator: Exists}]                   | TaintToleration
            NoExecute  | [{operator: Exists}]                               | admitted
            """)
    void onlyANoExecuteTaintMustBeToleratedAndNotByAStaticPod(String effect, String tolerations, String verdict) {
        node.getSpec().setTaints(List.of(new Taint(effect, "team", null, "red")));
        NodePod pod = pod("tolerations: " + tolerations);

        assertThat(verdict(pod)).isEqualTo(verdict);
        assertThat(verdict(fromAFile(pod))).isEqualTo(ADMITTED);
    }

    @Test
    void memoryPressureRefusesOnlyBestEffortPodsThatDoNotTolerateIt() {
        pressures.add(Pressure.MEMORY);
        String tolerant = "{" + PLAIN + ", tolerations: [{key: node.kubernetes.io/memory-pressure, operator: Exists}]}";

        assertThat(verdict(pod(PLAIN))).isEqualTo("Evicted");
        assertThat(verdict(pod(tolerant))).isEqualTo(ADMITTED);
        assertThat(verdict(requesting("cpu", "1m"))).isEqualTo(ADMITTED);
    }

    @ParameterizedTest
    @CsvSource({"DISK, DiskPressure", "PID, PIDPressure"})
    void anyOtherPressureRefusesEveryOrdinaryPod(Pressure pressure, String condition) {
        pressures.add(pressure);
        assertThat(admission().refusal(requesting("cpu", "1m")).orElseThrow())
                .hasMessage("The node had condition: [" + condition + "]. ");

        pressures.add(Pressure.MEMORY);
        assertThat(verdict(requesting("cpu", "1m"))).isEqualTo("Evicted");
    }

    @Test
    void aResizeIsDeferredUntilOthersMakeRoom() {
        active.add(requesting("cpu", "1"));
        assertThat(admission().holdResize(requesting("cpu", "1"))).isEmpty();
        assertThat(admission().holdResize(requesting("cpu", "2")))
                .map(Admission.HeldResize::reason)
                .contains("Deferred");

        active.clear();
        assertThat(admission().holdResize(requesting("cpu", "2"))).isEmpty();
    }

    @Test
    void aResizeBeyondTheWholeNodeIsInfeasible() {
        assertThat(admission().holdResize(requesting("memory", "2Gi")))
                .contains(new Admission.HeldResize(
                        "Infeasible",
                        "Node didn't have enough capacity: memory, requested: 2147483648, capacity: 1073741824"));
    }

    private Admission admission() {
        return new Admission(
                node,
                allocatable,
                active,
                pressures,
                shuttingDown,
                Set.of("example.com/gpu"),
                List.of(),
                TestSettings.of(config).limits().placement());
    }

    private String verdict(NodePod pod) {
        return admission().refusal(pod).map(AdmissionFailure::reason).orElse(ADMITTED);
    }

    private static NodePod requesting(String resource, String amount) {
        return pod("containers: [{name: a, resources: {requests: {%s: '%s'}}}]".formatted(resource, amount));
    }

    private static NodePod listening(String hostIp, int hostPort, String protocol) {
        return pod("containers: [{name: a, ports: [{containerPort: 8080, hostIP: '%s', hostPort: %d, protocol: %s}]}]"
                .formatted(hostIp, hostPort, protocol));
    }

    private static NodePod fromAFile(NodePod pod) {
        return NodePod.of(pod.object(), Origin.FILE);
    }
}

package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSecurityContextBuilder;
import io.nodeplane.it.Traffic;
import io.nodeplane.it.upgrade.Build;
import io.nodeplane.it.upgrade.Constants;
import io.nodeplane.it.upgrade.Surface;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Agent;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.LabNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The current build replaces a release that runs a whole node, under traffic. */
@NodeTest
class NodeUpgradeIT {
    /** {@code /configz} shows these fields only when they are set, or never. */
    private static final String FIELDS_WITHOUT_DEFAULTS = """
            evictionHard: {memory.available: 1Mi}
            registerWithTaints: [{key: lab.test/upgrade, value: soon, effect: PreferNoSchedule}]
            staticPodURLHeader: {X-Lab: [upgrade]}
            memorySwap: {swapBehavior: NoSwap}
            """;

    private static final Pattern IGNORED_FIELD = Pattern.compile("(\\S+): not supported");

    private static final String SETTINGS = """
            {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: %1$s}}
            ---
            {apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {key: %1$s-key}}
            """;

    private static final String NOTES = "/disk/note /part/note /memory/note /host/note";

    @ParameterizedTest
    @MethodSource(Build.RELEASES)
    @OursOnly
    void noConnectionFailsNoContainerRestartsAndEverythingIsStillOffered(Build release, Scenario lab) {
        LabNode node = lab.own(lab.rack().boot(lab.variant().launchedBy(release.launcher())));
        Agent agent = node.agent().configure(FIELDS_WITHOUT_DEFAULTS);
        lab.cluster().join(node);
        lab.apply(SETTINGS.formatted("red"));
        Path hostFolder = Scratch.folder("host");
        LabPod keeper = lab.pod("keeper", withEachKindOfVolume(hostFolder));
        LabPod staticPod = lab.staticPod("static", Witness.SPEC);
        LabPod reread = staticPodThatIsNowReadDifferently(lab);
        List<LabPod> backends = List.of(lab.pod("first", Witness.SPEC), lab.pod("second", Witness.SPEC));
        List<Witness> witnesses = Stream.concat(backends.stream(), Stream.of(staticPod, reread))
                .map(Witness::of)
                .toList();
        keeper.awaitReady().sh("for note in " + NOTES + "; do echo $note >$note; done");
        expectEditsToArrive(lab, keeper, "green");
        String keeperId = keeper.containerId();
        List<List<String>> staticUids = List.of(uidsOf(staticPod), uidsOf(reread));
        List<Containerd.Task> tasks = node.containerd().tasks();
        assertThat(tasks).as("a sandbox and a container for each pod").hasSize(10);

        try (ServedPods served = new ServedPods(lab, backends, keeper)) {
            served.expectTheLocalPolicyToHold();
            Map<Traffic.Client, Set<String>> stuckTo = served.stickyEndpoints();
            assertThat(stuckTo.values()).allSatisfy(pods -> assertThat(pods).hasSize(1));
            NodeSurface ports = new NodeSurface(node, release, keeper);
            countFailures(lab, "before");
            Surface released = ports.discover();
            assertThat(released.items())
                    .contains(
                            "10248 /healthz: status 200",
                            "10256 /livez: status 200",
                            "10249 /configz: field .kubeproxy.config.k8s.io.mode",
                            "10250 /configz: field .kubeletconfig.maxPods",
                            "10250 /stats/summary: field .pods.podRef",
                            "10250 /containerLogs/" + lab.namespace() + "/keeper/main: status 200",
                            "10250 /metrics: label kubelet_admission_rejections_total{reason}");
            List<String> ignoredByRelease = ignoredFields(agent);
            // The current build must read each field that the release knows, so its file gets them all.
            agent.configure(Documents.parse(SecurePort.asAdmin(node).get("/configz"))
                    .path("kubeletconfig")
                    .toString());

            try (Traffic traffic = new Traffic(served.clients())) {
                traffic.assertNoNewConnectionFailed();
                agent.handOverTo(lab.variant());

                Witness.expectUntouchedByANewAgent(lab, witnesses, "newcomer");
                eventually(() -> assertThat(
                                lab.machine().get("127.0.0.1", 10256, "/readyz").status())
                        .isEqualTo(200));
                expectEditsToArrive(lab, keeper, "blue");
                served.expectTheLocalPolicyToHold();
                assertThat(served.stickyEndpoints()).isEqualTo(stuckTo);
                traffic.assertNoNewConnectionFailed();
                traffic.assertHeldConnectionsLive();
            }

            countFailures(lab, "after");
            lab.expose("newcomer"); // Some of the proxy's metrics appear with its first change.
            assertThat(ignoredFields(agent)).isSubsetOf(ignoredByRelease);
            eventually(() -> released.assertStillOfferedBy(ports.revisit(released)));
            assertRareMetricsAreStillNamed(release, released);
        }

        assertThat(node.containerd().tasks()).containsAll(tasks);
        assertThat(keeper.containerId()).isEqualTo(keeperId);
        assertThat(List.of(uidsOf(staticPod), uidsOf(reread))).isEqualTo(staticUids);
        witnesses.forEach(Witness::assertNeverUnready);
        assertThat(keeper.sh("cat " + NOTES).lines()).containsExactly(NOTES.split(" ", -1));
        assertThat(keeper.sh("cat /all/token")).startsWith("eyJ");
        assertThat(keeper.logs()).isEqualTo("started\n");
        expectDeletionToLeaveNothing(node, keeper);
        assertThat(hostFolder.resolve("note")).exists();
    }

    /** The first release took {@code 0440} for a decimal number, and put a UID of its own in place of the manifest's. */
    private static LabPod staticPodThatIsNowReadDifferently(Scenario lab) {
        Pod pod = Manifests.pod(lab.namespace(), "reread", Witness.SPEC);
        pod.getMetadata().setUid("0123abcd");
        pod.getSpec()
                .setSecurityContext(
                        new PodSecurityContextBuilder().withFsGroup(7654321L).build());
        Scratch.write(
                lab.node().agent().manifests().resolve("reread.yaml"),
                Documents.yaml(pod).replace("7654321", "0440"));
        return lab.podNamed("reread-" + lab.node().name());
    }

    private static String withEachKindOfVolume(Path hostFolder) {
        return """
                volumes:
                - {name: disk, emptyDir: {}}
                - {name: memory, emptyDir: {medium: Memory}}
                - {name: host, hostPath: {path: %s, type: Directory}}
                - {name: settings, configMap: {name: settings}}
                - {name: keys, secret: {secretName: keys}}
                - {name: self, downwardAPI: {items: [{path: colour, fieldRef: {fieldPath: "metadata.labels['colour']"}}]}}
                - {name: all, projected: {sources: [{configMap: {name: settings}}, {serviceAccountToken: {path: token}}]}}
                containers:
                - name: main
                  args: [echo started; exec idle]
                  resources: {limits: {memory: 64Mi}}
                  volumeMounts:
                  - {name: disk, mountPath: /disk}
                  - {name: disk, mountPath: /part, subPath: part}
                  - {name: memory, mountPath: /memory}
                  - {name: host, mountPath: /host}
                  - {name: settings, mountPath: /settings}
                  - {name: keys, mountPath: /keys}
                  - {name: self, mountPath: /self}
                  - {name: all, mountPath: /all}
                """.formatted(hostFolder);
    }

    private static void expectEditsToArrive(Scenario lab, LabPod pod, String colour) {
        lab.apply(SETTINGS.formatted(colour));
        pod.kubectl().run("label", "--overwrite", "pod", pod.name(), "colour=" + colour);
        eventually(() -> assertThat(pod.sh(
                                "for file in /settings/colour /all/colour /self/colour /keys/key; do cat $file; echo; done")
                        .lines())
                .containsExactly(colour, colour, colour, colour + "-key"));
    }

    /** The mirror's, and the one that the agent gave the pod itself. */
    private static List<String> uidsOf(LabPod mirror) {
        return List.of(mirror.uid(), mirror.now().getMetadata().getAnnotations().get("kubernetes.io/config.mirror"));
    }

    private static List<String> ignoredFields(Agent agent) {
        List<String> fields = IGNORED_FIELD
                .matcher(agent.log())
                .results()
                .map(match -> match.group(1))
                .toList();
        assertThat(fields).as("the warnings about the lab's usual config").contains("memorySwap");
        return fields;
    }

    /** A counter with labels appears only once it has counted, so one pod is refused and one cannot start. */
    private static void countFailures(Scenario lab, String suffix) {
        String bound = "nodeName: " + lab.node().name() + "\nrestartPolicy: Never\n";
        List<LabPod> pods = List.of(
                lab.pod("refused-" + suffix, bound + "containers: [{name: main, resources: {requests: {cpu: 4000}}}]"),
                lab.pod("broken-" + suffix, bound + "containers: [{name: main, command: [/absent]}]"));
        pods.forEach(pod -> pod.awaitPhase("Failed").delete());
        pods.forEach(LabPod::awaitGone);
        // While they are listed, the node's pages have fields that only a failed pod has.
        eventually(() -> assertThat(SecurePort.asAdmin(lab.node()).get("/pods")).doesNotContain("refused-", "broken-"));
    }

    /** Some counters, such as that of evictions, have not counted here. Their names must at least be in the code. */
    private static void assertRareMetricsAreStillNamed(Build release, Surface released) {
        List<String> unseen = new Constants(release)
                .metricNames().stream()
                        .filter(name -> released.items().stream().noneMatch(item -> item.contains(" " + name)))
                        .toList();
        assertThat(unseen).isSubsetOf(new Constants(Build.current()).metricNames());
    }

    /** The current build must know the release's containers, folders and mounts well enough to remove them. */
    private static void expectDeletionToLeaveNothing(LabNode node, LabPod pod) {
        String uid = pod.uid();
        pod.delete();
        pod.awaitGone();
        eventually(() -> {
            assertThat(node.containerd().tasks()).noneMatch(task -> task.pod().equals(pod.name()));
            assertThat(node.machine().mountPoints()).noneMatch(path -> path.contains(uid));
            assertThat(node.machine().list("/var/lib/kubelet/pods")).doesNotContain(uid);
        });
    }
}

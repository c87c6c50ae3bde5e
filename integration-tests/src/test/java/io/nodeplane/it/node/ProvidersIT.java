package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static io.nodeplane.lab.Manual.PROVIDERS;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.NodeCondition;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Image;
import io.nodeplane.provider.PodProvider;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Providers from jars, on the shipped Java runtime, and the contract that every provider keeps. */
@NodeTest
@OursOnly
@Tag("plugins")
class ProvidersIT {
    private static final String ON_A_VIRTUAL_NODE = """
    automountServiceAccountToken: false
    tolerations: [{key: nodeplane.io/provider, operator: Exists}]
    """;
    private static final int CHECKS = 10;

    @ParameterizedTest
    @ValueSource(strings = {"cri", "simulated"})
    void aBuiltInProviderKeepsTheContract(String provider, Scenario lab) {
        Path pod = Scratch.write(Scratch.folder("contract").resolve("pod.yaml"), """
    apiVersion: v1
    kind: Pod
    metadata: {name: checked}
    spec: {containers: [{name: main, image: "%s", command: [idle]}]}
    """.formatted(Image.BUSYBOX));

        String results = lab.bootNode()
                .machine()
                .sh("%s --pod-provider=%s --root-dir=/var/lib/checked --check-provider=%s"
                        .formatted(lab.variant().program(), provider, pod));

        assertThat(results.lines().filter(line -> line.startsWith("ok ")))
                .as(results)
                .hasSize(CHECKS);
    }

    @Test
    void theExampleBuildsAloneKeepsTheContractAndServesKubectl(Scenario lab) {
        Path folder = Scratch.folder("example");
        Shell.run(
                "cp",
                "--recursive",
                "examples/host-process-provider/src",
                "examples/host-process-provider/pod.yaml",
                folder.toString());
        String results = lab.bootNode()
                .machine()
                .sh("cd %s; export HOME=$PWD PATH=%s/bin:$PATH NODEPLANE=%s%n%s%s"
                        .formatted(
                                folder,
                                System.getProperty("java.home"),
                                Path.of(lab.variant().program()).getParent().getParent(),
                                PROVIDERS.commands("Build the example"),
                                PROVIDERS.commands("Check it")));
        assertThat(results.lines().filter(line -> line.startsWith("ok ")))
                .as(results)
                .hasSize(CHECKS);

        join(lab, "host-process", folder.resolve("host-process.jar"));
        lab.kubectl().run("create", "configmap", "words", "--from-literal=word=sesame");
        LabPod server =
                lab.pod("server", ON_A_VIRTUAL_NODE + """
    containers:
      - name: main
        command: [sh, -c, 'echo $(WORD) at $IP; exec busybox httpd -f -p 127.0.0.1:8099 -h %s']
        env:
          - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          - {name: WORD, valueFrom: {configMapKeyRef: {name: words, key: word}}}
    """.formatted(folder)).awaitReady();
        eventually(() ->
                assertThat(server.logs()).isEqualTo("sesame at " + lab.machine().address() + "\n"));
        Shell.Result exec = lab.kubectl()
                .feed("typed", "exec", "--stdin", "server", "--", "sh", "-c", "cat; echo $WORD >&2; exit 3");
        assertThat(exec.status()).isEqualTo(3);
        assertThat(exec.output()).contains("typed", "sesame");
        assertThat(lab.kubectl().attempt("attach", "server").output()).contains("host-process does not support attach");
        try (Daemon forward = lab.kubectl().start("port-forward", "server", "18099:8099")) {
            eventually(() -> assertThat(Shell.attempt(
                                    List.of(
                                            "curl",
                                            "--silent",
                                            "--noproxy",
                                            "*",
                                            "--max-time",
                                            "5",
                                            "127.0.0.1:18099/pod.yaml"),
                                    "")
                            .output())
                    .as(forward.log())
                    .contains("kind: Pod"));
        }

        LabPod fails = lab.pod(
                "fails",
                ON_A_VIRTUAL_NODE
                        + "restartPolicy: Never\ncontainers: [{name: main, command: [sh, -c, 'echo sorry; exit 7']}]");
        assertThat(fails.awaitPhase("Failed")
                        .container()
                        .getState()
                        .getTerminated()
                        .getExitCode())
                .isEqualTo(7);
        assertThat(fails.logs()).isEqualTo("sorry\n");
        awaitMessage(
                lab.pod("pair", ON_A_VIRTUAL_NODE + "containers: [{name: main}, {name: other}]"),
                "more than one container");

        lab.node().agent().kill();
        server.deleteAtOnce();
        lab.node().agent().start();
        String pods = "/var/lib/virtual/providers/host-process/" + lab.node().name();
        eventually(() -> assertThat(lab.machine().list(pods))
                .as("the dangling pod is removed")
                .containsExactly(fails.uid()));
        fails.delete();
        fails.awaitGone();
    }

    @Test
    void aProviderThatThrowsOrHangsAffectsOnePodOrTheNodeAndNeverTheProxy(Scenario lab) {
        lab.bootNode();
        join(lab, "faulty", jarOf(FaultyProvider.class));
        lab.kubectl().run("create", "configmap", "words", "--from-literal=word=first");
        String plain = ON_A_VIRTUAL_NODE + "terminationGracePeriodSeconds: 1\ncontainers: [{name: main}]";
        LabPod hangs = lab.pod("hangs", plain);
        LabPod neverStops = lab.pod("never-stops", plain).awaitPhase("Running");
        neverStops.delete();
        awaitMessage(lab.pod("throws", plain), "StackOverflowError: a bug at FaultyProvider.java");
        awaitMessage(lab.pod("rejected", plain).awaitPhase("Failed"), "over quota");
        LabPod well = lab.pod("well", ON_A_VIRTUAL_NODE + """
    volumes: [{name: config, configMap: {name: words}}]
    containers: [{name: main, volumeMounts: [{name: config, mountPath: /config}]}]
    """);
        awaitMessage(well, "first");
        lab.kubectl().run("patch", "configmap", "words", "--patch={\"data\": {\"word\": \"second\"}}");
        awaitMessage(well, "second");

        String down = "/var/lib/virtual/providers/faulty/" + lab.node().name() + "/down";
        lab.machine().sh("touch " + down);
        eventually(() -> assertThat(lab.cluster().condition(lab.node(), "Ready").orElseThrow())
                .returns("False", NodeCondition::getStatus)
                .extracting(NodeCondition::getMessage)
                .asString()
                .contains("the cloud is down"));
        String clusterIp = lab.expose("well");
        eventually(() -> assertThat(lab.machine().sh("iptables-" + lab.variant().tools() + "-save"))
                .contains(clusterIp));
        lab.machine().sh("rm " + down);
        eventually(() -> assertThat(lab.cluster()
                        .condition(lab.node(), "Ready")
                        .orElseThrow()
                        .getStatus())
                .isEqualTo("True"));

        awaitMessage(hangs, "has not returned from create");
        neverStops.awaitGone();
    }

    private static void join(Scenario lab, String provider, Path jar) {
        lab.node()
                .agent()
                .addFlags("--pod-provider=" + provider, "--pod-provider-path=" + jar, "--root-dir=/var/lib/virtual");
        lab.cluster().join(lab.node());
    }

    private static void awaitMessage(LabPod pod, String fragment) {
        pod.await(
                "to say " + fragment,
                now -> String.valueOf(now.getStatus().getMessage()).contains(fragment));
    }

    private static Path jarOf(Class<? extends PodProvider> provider) {
        Path folder = Scratch.folder("provider");
        Shell.script(
                folder,
                "mkdir -p META-INF/services; echo %s >META-INF/services/%s; %s/bin/jar --create --file provider.jar META-INF -C '%s' %s.class"
                        .formatted(
                                provider.getName(),
                                PodProvider.class.getName(),
                                System.getProperty("java.home"),
                                Path.of("integration-tests/target/test-classes").toAbsolutePath(),
                                provider.getName().replace('.', '/')));
        return folder.resolve("provider.jar");
    }
}

package io.nodeplane.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The proxy on a directory of files, with no API server. */
@Tag("kernel")
class ServicesDirIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final Address WEB = Address.tcp("10.96.200.2", 80);

    private static final Address BUSY = Address.tcp("10.96.200.4", 80);

    private static final Address OTHER = Address.tcp("10.96.200.3", 80);

    private final Network net = lab.net;
    private final Path folder = Scratch.folder("services");

    @Test
    void trafficFollowsTheFileAndOutlivesABrokenVersionOfIt() throws IOException {
        Path file = Scratch.write(folder.resolve("web.yaml"), web(net.remoteA));
        lab.startOnFiles(folder);
        lab.expect(net.localA, WEB, net.remoteA);

        Files.writeString(file, web(net.remoteB));
        lab.expect(net.localA, WEB, net.remoteB);

        Files.writeString(file, web(net.remoteA).replace("kind: Endpoints", "kind: Endpoints: oops"));
        lab.expectLog(file + ", line 5", "stays in force");
        assertThat(net.localA.survey(WEB)).containsExactly("remoteB");

        lab.launch(command());
        lab.expectLog("stay as they are until the broken files are fixed");
        assertThat(net.localA.survey(WEB)).containsExactly("remoteB");

        Files.delete(file);
        lab.expect(net.localA, WEB, Outcome.SILENCE);
    }

    @Test
    void quotesAndLineBreaksInNamesStayText() {
        String name = "\"web\\\" -j ACCEPT\\n-A INPUT -j DROP\\nCOMMIT \u00e9" + "x".repeat(300) + "\"";
        Scratch.write(folder.resolve("web.yaml"), web(net.remoteA).replace("name: web", "name: " + name));

        lab.startOnFiles(folder);

        lab.expect(net.localA, WEB, net.remoteA);
        assertThat(lab.rules()).noneMatch(rule -> rule.endsWith("-A INPUT -j DROP"));
    }

    /** The unit tests try thousands of histories on a model of the tables. This one checks the model against the kernel. */
    @Test
    void afterAHistoryOfChangesTheKernelEqualsAColdStartAndARestartWritesNothing() throws IOException {
        RandomManifests manifests =
                new RandomManifests(Long.parseLong(System.getenv().getOrDefault("LAB_SEED", "1")));
        Scratch.write(folder.resolve("node.yaml"), "{kind: Node, metadata: {name: " + Network.NODE_NAME + "}}");
        lab.startOnFiles(folder);
        for (int round = 0; round < 8; round++) {
            for (int change = 0; change < 80; change++) {
                int number = manifests.below(250);
                if (manifests.below(round == 5 ? 1 : 5) == 0) {
                    Files.deleteIfExists(folder.resolve(number + ".yaml"));
                } else {
                    Scratch.write(folder.resolve(number + ".yaml"), manifests.manifest(number));
                }
            }
            Host marker = round % 2 == 0 ? net.remoteA : net.remoteB;
            Scratch.write(folder.resolve("web.yaml"), web(marker));
            lab.expect(net.localA, WEB, marker);
        }
        // The marker has no IPv6 address, and that family is written second. Its next move comes after that.
        Scratch.write(folder.resolve("web.yaml"), web(net.remoteA));
        lab.expect(net.localA, WEB, net.remoteA);
        lab.awaitIdle();
        assertThat(lab.proxy.log()).doesNotContain("sync failed", ", line ");

        lab.stopProxy();
        List<String> afterHistory = lab.kernelState();

        RestoreSpy spy = new RestoreSpy(lab.variant);
        lab.launch(spy.watching(command()));
        lab.awaitReady();
        assertThat(spy.take()).isEmpty();

        lab.cleanUp();
        lab.startOnFiles(folder);
        assertThat(afterHistory).hasSizeGreaterThan(1000).isEqualTo(lab.kernelState());
    }

    @Test
    void filesAsWindowsAndKubectlSaveThemCarryTraffic() throws IOException {
        LabService real = lab.cluster.service("printed").backedBy(net.remoteB);
        String printed = Shell.run(
                Shell.variable("KUBERNETES_BIN") + "/kubectl",
                "--kubeconfig=" + lab.plane.proxyKubeconfig(),
                "--cache-dir=" + Scratch.folder("kubectl"),
                "get",
                "services,endpointslices",
                "--all-namespaces",
                "--show-managed-fields",
                "-o",
                "yaml");
        // What PowerShell's > makes of it.
        Files.writeString(
                folder.resolve("printed.yaml"), "\uFEFF" + printed.replace("\n", "\r\n"), StandardCharsets.UTF_16LE);
        String anchored = web(net.remoteA)
                .replaceFirst("metadata: ", "x: &web {name: web} # A remark\nmetadata: ")
                .replaceFirst("metadata: .*", "metadata: {<<: *web}");
        Files.writeString(folder.resolve("web.yaml"), "\uFEFF---\n# Nothing\n---\n" + anchored + "---\n");
        lab.startOnFiles(folder);

        lab.expect(net.localA, real.clusterIp(false), net.remoteB);
        lab.expect(net.localA, WEB, net.remoteA);
        assertThat(lab.proxy.log()).doesNotContain(", line ");
    }

    @Test
    void aWriterThatStallsBeforeTheEndpointsCostsNoConnection() throws IOException {
        Path file = Scratch.write(folder.resolve("web.yaml"), service("busy", BUSY, net.remoteA));
        lab.startOnFiles(folder);
        lab.expect(net.localA, BUSY, net.remoteA);
        String next = service("busy", BUSY, net.remoteB);
        int cut = next.indexOf("subsets");

        try (Traffic traffic = new Traffic(List.of(new Traffic.Client(net.localA, BUSY)))) {
            try (OutputStream writer = Files.newOutputStream(file)) {
                writer.write(next.substring(0, cut).getBytes(UTF_8));
                lab.expectLog(file + ": a program has it open for writing");
                Scratch.write(folder.resolve("other.yaml"), service("other", OTHER, net.remoteB));
                lab.expect(net.localA, OTHER, net.remoteB);
                writer.write(next.substring(cut).getBytes(UTF_8));
            }
            lab.expect(net.localA, BUSY, net.remoteB);
            traffic.assertNoNewConnectionFailed();
        }
    }

    @Test
    void configMapUpdatesThatMoveAServiceBetweenFilesCostNoConnection() throws IOException {
        project(0, "0.yaml", service("busy", BUSY, net.remoteA));
        lab.startOnFiles(folder);
        lab.expect(net.localA, BUSY, net.remoteA);

        try (Traffic traffic = new Traffic(List.of(new Traffic.Client(net.localA, BUSY)))) {
            for (int version = 1; version <= 8; version++) {
                Host pod = version % 2 == 0 ? net.remoteA : net.remoteB;
                project(version, version / 2 + ".yaml", service("busy", BUSY, pod));
                lab.expect(net.localA, BUSY, pod);
            }
            traffic.assertNoNewConnectionFailed();
        }
    }

    /** Updates the folder in the steps that the kubelet takes. */
    private void project(int version, String name, String content) throws IOException {
        Path data = Files.createDirectory(folder.resolve(".." + version));
        Files.writeString(data.resolve(name), content);
        Files.move(
                Files.createSymbolicLink(folder.resolve("..data_tmp"), data.getFileName()),
                folder.resolve("..data"),
                StandardCopyOption.ATOMIC_MOVE);
        if (!Files.isSymbolicLink(folder.resolve(name))) {
            Files.createSymbolicLink(folder.resolve(name), Path.of("..data", name));
        }
        Path old = folder.resolve(".." + (version - 1));
        for (String each : Scratch.list(old)) {
            if (!each.equals(name)) {
                Files.delete(folder.resolve(each));
            }
            Files.delete(old.resolve(each));
        }
        Files.deleteIfExists(old);
    }

    private static String service(String name, Address address, Host pod) {
        return web(pod).replace("web", name).replace(WEB.ip(), address.ip());
    }

    private List<String> command() {
        return lab.variant.command(List.of("--services-dir=" + folder));
    }

    private static String web(Host pod) {
        return """
                kind: Service
                metadata: {name: web}
                spec: {clusterIP: %s, ports: [{port: 80}]}
                ---
                kind: Endpoints
                metadata: {name: web}
                subsets: [{addresses: [{ip: %s}], ports: [{port: 8080}]}]
                """.formatted(WEB.ip(), pod.v4());
    }
}

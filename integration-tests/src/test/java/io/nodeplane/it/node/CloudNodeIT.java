package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAddress;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Taint;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.Kubectl;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.Registry;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The flags, files and plugins of the nodes that kind, EKS and kOps set up. */
@NodeTest
class CloudNodeIT {
    private static final String UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized";

    @Test
    void flagsAndDropInsCountAndTheCloudsControllerOwnsTheAddresses(Scenario lab) {
        LabNode node = lab.bootNode();
        Path dropIns = Scratch.folder("drop-ins");
        Scratch.write(dropIns.resolve("40-cloud.conf"), """
                {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "maxPods": 17, "kubeReserved": {"cpu": "1"}}
                """);
        node.agent()
                .addFlags(
                        "--config-dir=" + dropIns,
                        "--cloud-provider=external",
                        "--provider-id=lab://one",
                        "--max-pods=29",
                        "--runtime-request-timeout=15m",
                        "--node-status-update-frequency=1s",
                        "--image-service-endpoint=unix:///run/containerd/../containerd/containerd.sock");
        lab.cluster().join(node);
        var object = lab.api().nodes().withName(node.name());

        Node registered = object.get();
        assertThat(registered.getSpec().getProviderID()).isEqualTo("lab://one");
        assertThat(registered.getSpec().getTaints()).extracting(Taint::getKey).contains(UNINITIALIZED);
        assertThat(registered.getMetadata().getAnnotations())
                .containsEntry(
                        "alpha.kubernetes.io/provided-node-ip", node.machine().address());
        assertThat(registered.getStatus().getCapacity()).containsEntry("pods", new Quantity("29"));
        assertThat(registered.getStatus().getAllocatable().get("cpu"))
                .isLessThan(registered.getStatus().getCapacity().get("cpu"));

        Kubectl kubectl = lab.cluster().kubectl();
        kubectl.run(
                "patch",
                "node",
                node.name(),
                "--subresource=status",
                "--type=merge",
                "--patch=status: {addresses: [{type: ExternalIP, address: 192.0.2.7}, {type: InternalIP, address: 192.0.2.8}]}");
        kubectl.run("label", "--overwrite", "node", node.name(), "kubernetes.io/arch=other");
        kubectl.run("taint", "node", node.name(), UNINITIALIZED + "-");
        eventually(() -> assertThat(object.get().getMetadata().getLabels())
                .containsEntry("kubernetes.io/arch", Image.architecture()));

        LabPod pod = lab.pod("placed", "containers: [{name: main}]").awaitReady();
        assertThat(pod.status().getHostIP()).isEqualTo("192.0.2.8");
        assertThat(object.get().getStatus().getAddresses())
                .extracting(NodeAddress::getAddress)
                .containsExactly("192.0.2.7", "192.0.2.8");
    }

    @Test
    void aCredentialProviderGetsThePodsTokenAndItsLoginPullsAPrivateImage(Scenario lab) {
        LabNode node = lab.bootNode();
        Path folder = Scratch.folder("providers");
        Scratch.script(folder.resolve("broken"), "exit 1");
        Scratch.script(folder.resolve("cloud"), """
                cat >>%s/requests
                echo '{"apiVersion": "credentialprovider.kubelet.k8s.io/v1", "kind": "CredentialProviderResponse",
                  "cacheKeyType": "Registry", "auth": {"%s": {"username": "'$1'", "password": "'$PASSWORD'"}}}'
                """.formatted(folder, Registry.ADDRESS));
        String common =
                "apiVersion: credentialprovider.kubelet.k8s.io/v1, defaultCacheDuration: 1h, matchImages: ['%s']"
                        .formatted(Registry.ADDRESS);
        Path config =
                Scratch.write(folder.resolve("config.yaml"), """
                apiVersion: kubelet.config.k8s.io/v1
                kind: CredentialProviderConfig
                providers:
                - {name: broken, %1$s}
                - {name: cloud, %1$s, args: [%2$s], env: [{name: PASSWORD, value: %3$s}], tokenAttributes:
                    {serviceAccountTokenAudience: registry, cacheType: ServiceAccount, requireServiceAccount: true,
                     optionalServiceAccountAnnotationKeys: [lab.test/role]}}
                """.formatted(common, Registry.USER, Registry.PASSWORD));
        node.agent()
                .addFlags(
                        "--image-credential-provider-config=" + config,
                        "--image-credential-provider-bin-dir=" + folder);
        lab.apply("""
                apiVersion: rbac.authorization.k8s.io/v1
                kind: ClusterRole
                metadata: {name: registry-audience}
                rules: [{apiGroups: [""], resources: [registry], verbs: [request-serviceaccounts-token-audience]}]
                """);
        lab.cluster().grant("registry-audience", "--user=system:node:" + node.name());
        lab.kubectl().run("annotate", "serviceaccount", "default", "lab.test/role=puller", "lab.test/other=private");
        lab.cluster().join(node);
        String image = Registry.ADDRESS + "/team/private";

        try (Registry registry = new Registry(node.machine())) {
            registry.push(lab.rack().busybox().variant(image + ":latest"));
            for (String name : List.of("first", "second")) {
                lab.pod(name, "containers: [{name: main, image: '%s'}]".formatted(image))
                        .awaitReady();
            }
        }

        assertThat(Scratch.read(folder.resolve("requests")).lines())
                .singleElement()
                .satisfies(line -> {
                    JsonNode request = Documents.parse(line);
                    assertThat(request.path("image").asString()).isEqualTo(image);
                    assertThat(request.path("serviceAccountToken").asString()).startsWith("eyJ");
                    assertThat(request.path("serviceAccountAnnotations").propertyNames())
                            .containsExactly("lab.test/role");
                });
    }

    /** The flags' names come from the real kubelet. */
    @Test
    @OursOnly
    void everyFlagOfTheKubeletIsKnown(Scenario lab) {
        String help = Shell.run(Shell.variable("KUBERNETES_BIN") + "/kubelet", "--help");
        List<String> flags = Pattern.compile("(?m)^ {2,6}(?:-\\w, )?(--[\\w-]+)( \\S+)?")
                .matcher(help)
                .results()
                .map(flag -> flag.group(1)
                        + switch (requireNonNullElse(flag.group(2), "").strip()) {
                            case "", "RuntimeDefault" -> "";
                            case "duration" -> "=1s";
                            case "mapStringString", "mapStringBool", "pattern=N,..." -> "=a=1";
                            default -> "=1";
                        })
                .toList();
        assertThat(flags).hasSizeGreaterThan(130).contains("--help");

        // The whole line is parsed before the help is printed.
        Shell.Result answer = Shell.attempt(
                Stream.concat(Stream.of(lab.variant().program(), "--pod-agent"), flags.stream())
                        .toList(),
                "");

        assertThat(answer.orThrow()).contains("--kubelet-config");
    }
}

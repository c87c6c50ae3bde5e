package io.nodeplane.daemon.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.nodeplane.agent.config.AgentFlags;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.source.FilePods;
import io.nodeplane.agent.source.StaticManifest;
import io.nodeplane.agent.spec.Origin;
import io.nodeplane.kube.client.ClientConfig;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every kind of file, saved in every way, reads as its clean version does. */
class SavedFilesTest {
    private static final String KUBECONFIG = """
            apiVersion: v1
            kind: Config
            preferences: {}
            current-context: a
            clusters:
            - name: a
              cluster: {server: "https://127.0.0.1:6443"}
            contexts:
            - name: a
              context: {cluster: a, user: a}
            users:
            - name: a
              user:
                token: whole
            """;

    enum Spelling {
        BOM,
        CRLF,
        UTF_16_WITH_MARK,
        POWERSHELL,
        COMMENTS,
        EMPTY_DOCUMENTS,
        MERGED;

        byte[] of(String clean) {
            return switch (this) {
                case BOM -> ("\uFEFF" + clean).getBytes(UTF_8);
                case CRLF -> clean.replace("\n", "\r\n").getBytes(UTF_8);
                case UTF_16_WITH_MARK -> clean.getBytes(StandardCharsets.UTF_16);
                case POWERSHELL -> ("\uFEFF" + clean.replace("\n", "\r\n")).getBytes(StandardCharsets.UTF_16LE);
                case COMMENTS ->
                    clean.replace("\n", " # Gr\u00fc\u00dfe\n\n# a: b\n").getBytes(UTF_8);
                case EMPTY_DOCUMENTS -> ("---\n# Source: chart\n---\n" + clean + "...\n---\n").getBytes(UTF_8);
                case MERGED -> ("<<:\n- &all\n  <<:\n" + clean.indent(4) + "- *all\n").getBytes(UTF_8);
            };
        }
    }

    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource
    void aProxyConfig(Spelling spelling) throws IOException {
        Path file = save(spelling, """
                apiVersion: kubeproxy.config.k8s.io/v1alpha1
                kind: KubeProxyConfiguration
                iptables:
                  syncPeriod: 7s
                hostnameOverride: last
                """);
        Configuration configuration = new Configuration(Flags.parse("--config=" + file));

        assertThat(Settings.of(configuration).syncPeriod()).hasSeconds(7);
        assertThat(Settings.of(configuration).proxy().nodeName()).isEqualTo("last");
        assertThat(configuration.warnings()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aKubeletConfig(Spelling spelling) throws IOException {
        Path file = save(spelling, """
                apiVersion: kubelet.config.k8s.io/v1beta1
                kind: KubeletConfiguration
                staticPodPath: manifests
                """);
        List<String> warnings = new ArrayList<>();

        assertThat(AgentSettings.read(AgentFlags.of("a", file.toString()), warnings::add)
                        .staticPods()
                        .path())
                .hasValue(folder.resolve("manifests"));
        assertThat(warnings).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aKubeconfig(Spelling spelling) throws IOException {
        Path file = save(spelling, KUBECONFIG);

        assertThat(withAnyCertificate(file).toKubeconfig()).contains("https://127.0.0.1:6443");
        assertThat(withAnyCertificate(file).ownCertificate()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aPodManifest(Spelling spelling) throws IOException {
        String clean = """
                kind: Pod
                metadata:
                  name: etcd
                spec:
                  containers:
                  - name: main
                    image: etcd
                """;

        assertThat(uidOf(save(spelling, clean)))
                .isEqualTo(uidOf(Files.writeString(folder.resolve("clean.yaml"), clean)));
    }

    @Test
    void aConfigMapAsKubectlPrintsItIsNamedAsTheCause() throws IOException {
        Path file = save(
                Spelling.CRLF,
                "apiVersion: v1\ndata:\n  config.conf: |-\n    kind: KubeProxyConfiguration\nkind: ConfigMap\n");

        assertThatThrownBy(() -> new Configuration(Flags.parse("--config=" + file)))
                .hasMessageContaining("pass the file inside the ConfigMap");
        assertThatThrownBy(() -> withAnyCertificate(file).toKubeconfig())
                .hasMessageContaining("this must be a kubeconfig");
    }

    private static ClientConfig withAnyCertificate(Path kubeconfig) {
        return new ClientConfig(Optional.of(kubeconfig), Optional.empty(), Optional.of(Path.of("/any.pem")), false);
    }

    private static String uidOf(Path manifest) {
        FilePods source =
                new FilePods(manifest, Duration.ofHours(1), new StaticManifest("a", Origin.FILE, List.of()), () -> {});
        source.start();
        return await().pollDelay(Duration.ZERO)
                .until(source::listing, Optional::isPresent)
                .orElseThrow()
                .pods()
                .getFirst()
                .uid();
    }

    private Path save(Spelling spelling, String clean) throws IOException {
        return Files.write(folder.resolve("saved.yaml"), spelling.of(clean));
    }
}

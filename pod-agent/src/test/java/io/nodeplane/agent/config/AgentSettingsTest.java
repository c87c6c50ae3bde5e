package io.nodeplane.agent.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AgentSettingsTest {
    private final List<String> warnings = new ArrayList<>();

    @TempDir
    Path folder;

    @Test
    void zerosMeanDefaultsAndWhatWeLackIsNamed() throws IOException {
        AgentSettings settings = read(
                "syncFrequency: 0s\nhealthzPort: 0\nstaticPodPath: manifests\nmaxOpenFiles: 5\nfeatureGates: {Shiny: true}");

        assertThat(settings.pods().resyncPeriod()).hasMinutes(1);
        assertThat(settings.serving().health()).isEmpty();
        assertThat(settings.staticPods().path()).hasValue(folder.resolve("manifests"));
        assertThat(warnings)
                .hasSize(2)
                .anyMatch(line -> line.contains("line 6: maxOpenFiles"))
                .anyMatch(line -> line.contains("Shiny"));
    }

    @Test
    void reservesAndHardThresholdsAreNotAllocatable() throws IOException {
        AgentSettings settings = read(
                "kubeReserved: {cpu: 100m, memory: 1Gi}\nevictionHard: {memory.available: 1Gi, nodefs.available: 50%}\npodsPerCore: 10");
        ResourceList machine = new ResourceList(Map.of("cpu", 2000L, "memory", 8L << 30, "ephemeral-storage", 1000L));

        assertThat(Capacity.of(machine, settings.limits(), settings.eviction().thresholds())
                        .allocatable()
                        .byResource())
                .isEqualTo(Map.of("cpu", 1900L, "memory", 6L << 30, "ephemeral-storage", 500L, "pods", 20L));
    }

    @Test
    void configzKeepsTheHeadersOfTheManifestUrlToItself() throws IOException {
        AgentSettings settings =
                read("staticPodURL: http://127.0.0.1/pods\nstaticPodURLHeader: {Authorization: [hunter2]}");

        assertThat(settings.staticPods().request().orElseThrow().headers().map())
                .containsKey("Authorization");
        assertThat(settings.configz()).contains("staticPodURL").doesNotContain("hunter2");
    }

    @Test
    void anIgnoredFieldIsWorthAWarningOnlyIfItAsksForSomething() throws IOException {
        read("""
                cpuManagerReconcilePeriod: 0s
                crashLoopBackOff: {}
                failSwapOn: false
                failCgroupV1: FALSE
                protectKernelDefaults: no
                runOnce: Off
                logging: {flushFrequency: 0, options: {json: {infoBufferSize: "0"}}}
                memorySwap: {swapBehavior: LimitedSwap}
                healthzport: 0
                """);

        assertThat(warnings)
                .hasSize(2)
                .anyMatch(line -> line.endsWith("memorySwap: not supported, ignored"))
                .anyMatch(line -> line.endsWith("healthzport: unknown field, ignored"));
    }

    @Test
    void someDefaultsFollowOtherFields() throws IOException {
        AgentSettings settings =
                read("nodeStatusUpdateFrequency: 4s\nmaxParallelImagePulls: 5\ncontainerLogMaxSize: '-1'");

        assertThat(settings.node().reportPeriod()).hasSeconds(4);
        assertThat(settings.configz()).contains("\"serializeImagePulls\":false");
        assertThat(settings.runtime().imageSocket())
                .isEqualTo(settings.runtime().socket());
        assertThat(settings.logs().largestFile()).isZero();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "cgroupDriver: other",
                "port: 70000",
                "clusterDNS: [dns]",
                "syncFrequency: soon",
                "kubeReserved: {gpu: 1}",
                "kubeReserved: {memory: lots}",
                "evictionHard: {memory: 1Gi}",
                "evictionHard: {nodefs.available: 120%}",
                "evictionSoft: {memory.available: 1Gi}",
                "containerLogMaxFiles: 1",
                "containerRuntimeEndpoint: tcp://host",
                "staticPodURL: ftp://host",
                "authorization: {mode: RBAC}",
                "tlsCertFile: alone.crt",
                "imageKeepList: [No Such]"
            })
    void aWrongValueIsBlamedOnItsLine(String line) {
        assertThatThrownBy(() -> read(line))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("line 3: " + line.replaceFirst(":.*", ""));
    }

    private AgentSettings read(String fields) throws IOException {
        Path file = Files.writeString(
                folder.resolve("config.yaml"),
                "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n" + fields);
        return AgentSettings.read(AgentFlags.of("node-a", file.toString()), warnings::add);
    }
}

package io.nodeplane.agent.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.agent.resource.ResourceList;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlacementFieldsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cpuManagerPolicy: Static                                     | cpuManagerPolicy: must be none or static
            cpuManagerPolicy: static                                     | static needs reservedSystemCPUs
            reservedSystemCPUs: 3-1                                      | must be a list of CPUs
            cpuManagerPolicyOptions: {full-pcpus-only: sure}             | full-pcpus-only must be true or false
            topologyManagerPolicy: strict                                | must be none, best-effort, restricted or single-numa-node
            reservedMemory: [{numaNode: 0, limits: {cpu: 1}}]            | cpu is neither memory nor a size of huge pages
            enforceNodeAllocatable: [kube-reserved]                      | kube-reserved needs kubeReservedCgroup
            shutdownGracePeriodCriticalPods: 1s                          | must not exceed shutdownGracePeriod
            userNamespaces: {idsPerPod: 1000}                            | must be a multiple of 65536
            """)
    void aWrongValueIsNamed(String field, String complaint) {
        assertThatThrownBy(() -> TestSettings.of(field)).hasMessageContaining(complaint);
    }

    @Test
    void reservedCpusReplaceTheAmountsOfBothReservations() {
        AgentSettings.Limits limits = TestSettings.of(
                        "reservedSystemCPUs: '0-1, 4', kubeReserved: {cpu: 100m, memory: 1Mi}")
                .limits();

        assertThat(limits.reserved().byResource()).isEqualTo(Map.of("cpu", 3000L, "memory", 1L << 20));
    }

    @Test
    void theFlagForReservedMemoryTakesSeveralNodes() throws IOException {
        KubeletFlag flag = KubeletFlag.all().stream()
                .filter(each -> each.name().equals("--reserved-memory"))
                .findFirst()
                .orElseThrow();
        KubeletFlag.Given given =
                new KubeletFlag.Given(flag, List.of("0:memory=1Ki,hugepages-2Mi=2Mi;1:memory=2Ki", "2:memory=3Ki"));
        AgentFlags flags = new AgentFlags(
                "a", "", "", "", Map.of(), List.of(), "", "", "", "", "", "", List.of(given), ProviderFlags.NONE);

        assertThat(AgentSettings.read(flags, _ -> {}).limits().placement().reservedMemory())
                .isEqualTo(Map.of(
                        0,
                        new ResourceList(Map.of("memory", 1024L, "hugepages-2Mi", 2L << 20)),
                        1,
                        ResourceList.NONE.with("memory", 2048),
                        2,
                        ResourceList.NONE.with("memory", 3072)));
    }
}

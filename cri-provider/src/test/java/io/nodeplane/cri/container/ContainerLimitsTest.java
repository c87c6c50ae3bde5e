package io.nodeplane.cri.container;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.config.AgentFlags;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.TestPods;
import io.nodeplane.cri.cgroup.CgroupHierarchy;
import io.nodeplane.cri.cgroup.Cgroups;
import io.nodeplane.cri.proto.Cri;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ContainerLimitsTest {
    private static final long GIBIBYTE = 1L << 30;

    @TempDir
    Path folder;

    @Test
    void aSandboxGetsItsContainersSumApartFromTheOverhead() throws IOException {
        NodePod pod = TestPods.pod("""
                overhead: {cpu: 250m, memory: 1Gi}
                containers:
                - {name: a, resources: {requests: {cpu: 1}, limits: {cpu: 1, memory: 1Gi}}}
                - {name: b, resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 2Gi}}}
                """);

        assertThat(limits().ofSandbox(pod))
                .extracting(Cri.Resources::getCpuShares, Cri.Resources::getCpuQuota, Cri.Resources::getMemoryLimit)
                .containsExactly(2048L, 300_000L, 3 * GIBIBYTE);
        assertThat(limits().ofOverhead(pod))
                .extracting(Cri.Resources::getCpuShares, Cri.Resources::getCpuQuota, Cri.Resources::getMemoryLimit)
                .containsExactly(256L, 25_000L, GIBIBYTE);
    }

    @Test
    void aContainerIsLimitedInEachSizeOfHugePageThatTheMachineHas() throws IOException {
        NodePod pod = TestPods.pod("containers: [{name: a, resources: {limits: {hugepages-2Mi: 4Mi}}}]");

        assertThat(limits().of(pod, pod.containers().getFirst()).getHugePageLimitsList())
                .map(each -> each.getPageSize() + "=" + each.getLimit())
                .containsExactly("2MB=4194304", "1GB=0");
    }

    private ContainerLimits limits() throws IOException {
        AgentSettings.Limits settings =
                AgentSettings.read(AgentFlags.of("a", ""), _ -> {}).limits();
        return new ContainerLimits(
                settings,
                new Cgroups(settings, new CgroupHierarchy.Unified(folder), new PrometheusRegistry()),
                new ResourceList(Map.of("memory", 8 * GIBIBYTE, "hugepages-2Mi", GIBIBYTE, "hugepages-1Gi", 0L)));
    }
}

package io.nodeplane.cri.device;

import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.local.LocalIoHandler;
import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.PodContainer;
import io.nodeplane.agent.spec.TestPods;
import io.nodeplane.cri.proto.Cri;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DeviceManagerTest {
    @Test
    void aDamagedCheckpointHoldsUpOnlyContainersThatMayNeedDevices(@TempDir Path folder) throws Exception {
        Path checkpoint = Files.writeString(folder.resolve(DeviceManager.CHECKPOINT), "{\"Data\": ");
        NodePod pod = TestPods.pod("containers: [{name: gpu, resources: {limits: {lab.test/gpu: 1}}}, {name: plain}]");
        var config = Cri.ContainerConfig.newBuilder();
        var network = new MultiThreadIoEventLoopGroup(1, LocalIoHandler.newFactory());
        try {
            var devices = new DeviceManager(
                    folder, CpuSet.parse("0").orElseThrow(), network, () -> {}, InstantSource.system());
            List<PodContainer> containers = pod.regularContainers().toList();

            assertThatThrownBy(() -> devices.configure(pod, containers.getFirst(), config))
                    .hasMessageContaining(checkpoint.toString());
            assertThatNoException().isThrownBy(() -> devices.configure(pod, containers.getLast(), config));
        } finally {
            network.shutdownGracefully().sync();
        }
    }
}

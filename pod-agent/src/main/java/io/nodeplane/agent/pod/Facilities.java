package io.nodeplane.agent.pod;

import io.nodeplane.agent.api.Api;
import io.nodeplane.agent.api.Events;
import io.nodeplane.agent.api.PayloadWatches;
import io.nodeplane.agent.cgroup.Cgroups;
import io.nodeplane.agent.container.RuntimeConfigs;
import io.nodeplane.agent.cri.ContainerRuntime;
import io.nodeplane.agent.cri.RuntimeHealth;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.image.ImagePuller;
import io.nodeplane.agent.log.LogRotation;
import io.nodeplane.agent.probe.Checks;
import io.nodeplane.agent.volume.VolumeMaker;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** What the node offers every pod's worker. */
public record Facilities(
        Optional<Api> api,
        Events events,
        ContainerRuntime runtime,
        Supplier<RuntimeHealth> health,
        RuntimeConfigs configs,
        ImagePuller images,
        Checks checks,
        VolumeMaker volumes,
        PayloadWatches payloads,
        LogRotation.Guard logGuard,
        Supplier<List<String>> hostIps,
        PodMetrics metrics) {

    PodFolders folders() {
        return configs.folders();
    }

    Cgroups cgroups() {
        return configs.limits().cgroups();
    }
}

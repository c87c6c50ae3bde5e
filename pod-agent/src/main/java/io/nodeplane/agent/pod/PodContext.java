package io.nodeplane.agent.pod;

import io.nodeplane.agent.api.AgentEvents;
import io.nodeplane.agent.api.ConfigDataWatches;
import io.nodeplane.agent.projection.PodInputs;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.kube.client.ApiClient;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * What all pods of one Node share.
 *
 * @param isBuiltIn whether the provider is a {@code BuiltInProvider}
 * @param refusals counts a refused pod, by the reason
 */
public record PodContext(boolean isBuiltIn, PodInputs.Sources inputs, AgentEvents events, Consumer<String> refusals) {
    /** For pods that no API server knows. */
    public static PodContext standalone(
            boolean isBuiltIn, List<String> hostIps, AgentEvents events, InstantSource clock) {
        var inputs = new PodInputs.Sources(
                Optional.empty(),
                new ConfigDataWatches(Optional.empty()),
                List::of,
                () -> hostIps,
                () -> ResourceList.NONE,
                clock);
        return new PodContext(isBuiltIn, inputs, events, _ -> {});
    }

    Optional<ApiClient> api() {
        return inputs.api();
    }

    InstantSource clock() {
        return inputs.clock();
    }
}

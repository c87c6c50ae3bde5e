package io.nodeplane.agent.config;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** The kubelet's fields that the agent has no use for. Generated files list many of them as zero, which asks for nothing. */
@JsonIgnoreProperties({
    "configMapAndSecretChangeDetectionStrategy",
    "contentType",
    "cpuCFSQuotaPeriod",
    "crashLoopBackOff",
    "enableContentionProfiling",
    "enableControllerAttachDetach",
    "enableDebugFlagsHandler",
    "enableProfilingHandler",
    "enableSystemLogQuery",
    "failCgroupV1",
    "failSwapOn",
    "hairpinMode",
    "imagePullCredentialsVerificationPolicy",
    "iptablesDropBit",
    "iptablesMasqueradeBit",
    "kernelMemcgNotification",
    "kubeAPIBurst",
    "kubeAPIQPS",
    "kubeletCgroups",
    "logging",
    "makeIPTablesUtilChains",
    "maxOpenFiles",
    "memorySwap",
    "memoryThrottlingFactor",
    "oomScoreAdj",
    "podCIDR",
    "preloadedImagesVerificationAllowlist",
    "protectKernelDefaults",
    "qosReserved",
    "registryBurst",
    "registryPullQPS",
    "runOnce",
    "showHiddenMetricsForVersion",
    "streamingConnectionIdleTimeout",
    "systemCgroups",
    "tracing",
    "volumePluginDir"
})
interface IgnoredFields {
    static List<String> setIn(Document document) throws DocumentException {
        JsonNode tree = document.bind(JsonNode.class);
        String[] ignored =
                IgnoredFields.class.getAnnotation(JsonIgnoreProperties.class).value();
        return Stream.of(ignored).filter(field -> !isZero(tree.path(field))).toList();
    }

    private static boolean isZero(JsonNode value) {
        return value.isValueNode()
                ? value.asString().matches("(?i)|0s?|false|no?|off")
                : value.valueStream().allMatch(IgnoredFields::isZero);
    }
}

package io.nodeplane.agent.config;

import java.util.List;
import java.util.Map;

/**
 * The agent's part of the command line. A flag that was not given is empty.
 *
 * @param others the flags that stand for config fields, or are ignored
 */
public record AgentFlags(
        String nodeName,
        String configFile,
        String configDir,
        String nodeIps,
        Map<String, String> labels,
        List<String> taints,
        String cloudProvider,
        String rootDir,
        String certDir,
        String runtimeEndpoint,
        String credentialProviderConfig,
        String credentialProviderDir,
        List<KubeletFlag.Given> others,
        ProviderFlags provider) {

    /** The flags when only the node name and the config file are given. */
    public static AgentFlags of(String nodeName, String configFile) {
        return new AgentFlags(
                nodeName,
                configFile,
                "",
                "",
                Map.of(),
                List.of(),
                "",
                "",
                "",
                "",
                "",
                "",
                List.of(),
                ProviderFlags.NONE);
    }
}

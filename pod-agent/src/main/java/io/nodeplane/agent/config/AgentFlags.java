package io.nodeplane.agent.config;

import java.util.List;
import java.util.Map;

/**
 * The agent's part of the command line. A flag that was not given is empty.
 *
 * @param others those that stand for config fields, or are ignored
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
        List<KubeletFlag.Given> others) {

    /** With no other flag. */
    public static AgentFlags of(String nodeName, String configFile) {
        return new AgentFlags(nodeName, configFile, "", "", Map.of(), List.of(), "", "", "", "", "", "", List.of());
    }
}

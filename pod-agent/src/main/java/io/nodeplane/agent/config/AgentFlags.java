package io.nodeplane.agent.config;

import java.util.List;
import java.util.Map;

/** The agent's part of the command line. A flag that was not given is empty. */
public record AgentFlags(
        String nodeName,
        String configFile,
        String nodeIps,
        Map<String, String> labels,
        List<String> taints,
        String rootDir,
        String certDir,
        String runtimeEndpoint) {}

package io.nodeplane.daemon.config;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that only the pod agent has. They are plain values here, so that none of its classes load without it. */
public final class AgentOptions {
    @Option(names = "--pod-agent", description = "Also run this node's pods, in place of the kubelet.")
    boolean enabled;

    @Option(names = "--kubelet-config", paramLabel = "FILE", description = "Agent: a KubeletConfiguration.")
    public String configFile = "";

    @Option(
            names = "--config-dir",
            paramLabel = "DIR",
            description = "Agent: drop-ins (*.conf) that are laid over that file.")
    public String configDir = "";

    @Option(
            names = "--proxy-kubeconfig",
            paramLabel = "FILE",
            description = "Agent: the proxy's credential, if it is not the node's --kubeconfig.")
    public String proxyKubeconfig = "";

    @Option(
            names = "--bootstrap-kubeconfig",
            paramLabel = "FILE",
            description = "Agent: asks for the node's certificate, if --kubeconfig has no valid one.")
    public String bootstrapKubeconfig = "";

    @Option(
            names = "--container-runtime-endpoint",
            paramLabel = "SOCKET",
            description = "Agent: the CRI socket. Default: unix:///run/containerd/containerd.sock.")
    public String runtimeEndpoint = "";

    @Option(
            names = "--node-ip",
            paramLabel = "IP[,IP]",
            description = "Agent: the Node's address, or one of each family.")
    public String nodeIps = "";

    @Option(
            names = "--node-labels",
            paramLabel = "KEY=VALUE",
            split = ",",
            description = "Agent: labels to register the Node with.")
    public Map<String, String> labels = new LinkedHashMap<>();

    @Option(
            names = "--register-with-taints",
            paramLabel = "KEY=VALUE:EFFECT",
            split = ",",
            description = "Agent: taints to register the Node with.")
    public List<String> taints = new ArrayList<>();

    @Option(
            names = "--root-dir",
            paramLabel = "DIR",
            description = "Agent: where pods' files go. Default: /var/lib/kubelet.")
    public String rootDir = "";

    @Option(
            names = "--cert-dir",
            paramLabel = "DIR",
            description = "Agent: where the node's certificates go. Default: pki in the root directory.")
    public String certDir = "";

    @Option(
            names = "--cloud-provider",
            paramLabel = "external",
            description = "Agent: a cloud's controller initialises the Node.")
    public String cloudProvider = "";

    @Option(
            names = "--image-credential-provider-config",
            paramLabel = "PATH",
            description = "Agent: the programs that give registry logins.")
    public String credentialProviderConfig = "";

    @Option(
            names = "--image-credential-provider-bin-dir",
            paramLabel = "DIR",
            description = "Agent: where those programs are.")
    public String credentialProviderDir = "";

    @Option(
            names = "--pod-provider",
            paramLabel = "NAME",
            description =
                    "Turns the agent on, and says what runs its pods: cri (the default), simulated, or one in a jar.")
    public String provider = "";

    @Option(
            names = "--pod-provider-path",
            paramLabel = "PATH",
            description = "Agent: that provider's jar, or a folder of jars.")
    public String providerPath = "";

    @Option(
            names = "--check-provider",
            paramLabel = "FILE",
            description = "Agent: check the provider's contract on the pod in this manifest, and exit.")
    public String checkProvider = "";

    @Option(names = "--simulated-nodes", paramLabel = "N", description = "Agent: be this many simulated Nodes.")
    public @Nullable Integer simulatedNodes;

    @Option(
            names = "--second-node",
            paramLabel = "NAME",
            description = "Agent: be a tainted Node of this name, beside the machine's kubelet.")
    public String secondNode = "";

    @Option(
            names = "--node-capacity",
            paramLabel = "RESOURCE=AMOUNT",
            split = ",",
            description = "Agent: what the Node has, such as cpu=2,memory=4Gi. Default: the whole machine.")
    public Map<String, String> capacity = new LinkedHashMap<>();

    @Option(names = "--without-proxy", description = "Agent: leave the machine's network alone.")
    public boolean withoutProxy;

    /** Accepted because kubeadm passes it. As with the kubelet, the runtime's own setting decides. */
    @Option(names = "--pod-infra-container-image", hidden = true)
    String pauseImage = "";

    AgentOptions() {}

    public boolean isOn() {
        return enabled || !provider.isEmpty();
    }
}

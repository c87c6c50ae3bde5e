package io.nodeplane.lab.node;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** What makes a machine a node: nodeplane with its pod agent, or else the real kubelet and kube-proxy. */
public final class Agent {
    private static final String PROXY_KUBECONFIG = "--proxy-kubeconfig=";

    /** In kubeadm's shape, where a duration of zero stands for the default. */
    private static final String USUAL_CONFIG = """
            apiVersion: kubelet.config.k8s.io/v1beta1
            kind: KubeletConfiguration
            authentication:
              anonymous: {enabled: false}
              webhook: {cacheTTL: 0s, enabled: true}
            authorization:
              mode: Webhook
              webhook: {cacheAuthorizedTTL: 0s, cacheUnauthorizedTTL: 0s}
            cgroupDriver: cgroupfs
            clusterDNS: [10.96.0.10]
            clusterDomain: cluster.local
            containerRuntimeEndpoint: ""
            cpuManagerReconcilePeriod: 0s
            crashLoopBackOff: {}
            evictionPressureTransitionPeriod: 0s
            failSwapOn: false
            fileCheckFrequency: 0s
            healthzBindAddress: 127.0.0.1
            healthzPort: 10248
            httpCheckFrequency: 0s
            imageMaximumGCAge: 0s
            imageMinimumGCAge: 0s
            logging: {flushFrequency: 0, verbosity: 0}
            memorySwap: {}
            nodeStatusReportFrequency: 0s
            nodeStatusUpdateFrequency: 0s
            runtimeRequestTimeout: 0s
            shutdownGracePeriod: 0s
            streamingConnectionIdleTimeout: 0s
            syncFrequency: 0s
            volumePluginDir: /var/lib/volume-plugins
            volumeStatsAggPeriod: 0s
            """;

    private final Machine machine;

    private final Path manifests = Scratch.folder("manifests");
    private final ObjectNode config = (ObjectNode) Documents.parse(USUAL_CONFIG);
    private final List<String> flags = new ArrayList<>();
    private final List<Daemon> runs = new ArrayList<>();
    private Variant variant;
    private boolean wantsKubeProxy = true;
    private Optional<Daemon> kubeProxy = Optional.empty();

    public Agent(Machine machine, Variant variant) {
        this.machine = machine;
        this.variant = variant;
        Path resolvConf = Scratch.write(
                Scratch.folder("dns").resolve("resolv.conf"),
                "nameserver " + machine.gateway() + "\nsearch lab.test\n");
        config.put("staticPodPath", manifests.toString()).put("resolvConf", resolvConf.toString());
        addFlags(
                "--node-ip=" + String.join(",", machine.addresses()),
                "--container-runtime-endpoint=unix://" + Containerd.SOCKET);
    }

    /** Replaces top-level fields of the KubeletConfiguration, from the next start on. */
    public Agent configure(String yaml) {
        config.setAll((ObjectNode) Documents.parse(yaml));
        return this;
    }

    /** Adds flags as nodeplane spells them, from the next start on. */
    public Agent addFlags(String... more) {
        flags.addAll(List.of(more));
        return this;
    }

    /** Leaves Services to a pod, where the real kubelet runs. */
    public Agent withoutKubeProxy() {
        wantsKubeProxy = false;
        return this;
    }

    /** The folder of static pods. */
    public Path manifests() {
        return manifests;
    }

    /** Starts with no API server, which leaves nobody to review a caller. */
    public void startAlone() {
        configure("""
                authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
                authorization: {mode: AlwaysAllow}
                """);
        start();
    }

    public void start() {
        Path file = Scratch.write(Scratch.folder("agent").resolve("config.yaml"), Documents.yaml(config));
        if (variant.upstream()) {
            Stream<String> own = flags.stream().filter(flag -> !flag.startsWith(PROXY_KUBECONFIG));
            runs.add(launch(
                    Shell.variable("KUBERNETES_BIN") + "/kubelet",
                    Stream.concat(Stream.of("--config=" + file, "-v=2"), own)));
            if (wantsKubeProxy) {
                kubeProxy = kubeProxy.or(this::launchKubeProxy);
            }
        } else {
            Stream<String> own = Stream.concat(proxyFlags(), flags.stream());
            runs.add(launch(
                    variant.program(), Stream.concat(Stream.of("--pod-agent", "--kubelet-config=" + file), own)));
        }
    }

    /** Stops what runs, and starts the other programs with the same flags and config. */
    public void handOverTo(Variant successor) {
        stop();
        kubeProxy.ifPresent(Daemon::close);
        kubeProxy = Optional.empty();
        variant = successor;
        start();
    }

    /** As {@code kill -9} does. */
    public void kill() {
        process().destroyForcibly();
        awaitExit();
    }

    /** Sends SIGTERM, and returns the exit status. */
    public int stop() {
        process().destroy();
        return awaitExit();
    }

    public int awaitExit() {
        return runs.getLast().awaitExit();
    }

    public ProcessHandle process() {
        return runs.getLast().child();
    }

    /** With kube-proxy, where that runs beside it. */
    public List<ProcessHandle> processes() {
        return Stream.concat(Stream.of(process()), kubeProxy.map(Daemon::child).stream())
                .toList();
    }

    /** Of the latest run. */
    public String log() {
        return runs.isEmpty() ? "" : runs.getLast().log();
    }

    public String endOfLog() {
        return runs.isEmpty() ? "" : runs.getLast().endOfLog(30);
    }

    /** Lets a wait end early. */
    public void requireAlive() {
        if (!runs.getLast().isAlive()) {
            throw new IllegalStateException("the agent of " + machine.name() + " has ended:\n" + endOfLog());
        }
    }

    private Optional<Daemon> launchKubeProxy() {
        return valueOf(PROXY_KUBECONFIG)
                .or(() -> valueOf("--kubeconfig="))
                .map(kubeconfig -> launch(
                        variant.program(), Stream.concat(proxyFlags(), Stream.of("--kubeconfig=" + kubeconfig))));
    }

    private Stream<String> proxyFlags() {
        return Stream.of("--cluster-cidr=" + String.join(",", machine.clusterCidrs()), "--conntrack-max-per-core=0");
    }

    private Optional<String> valueOf(String prefix) {
        return flags.stream()
                .filter(flag -> flag.startsWith(prefix))
                .map(flag -> flag.substring(prefix.length()))
                .findFirst();
    }

    private Daemon launch(String program, Stream<String> arguments) {
        Stream<String> named = Stream.concat(Stream.of("--hostname-override=" + machine.name()), arguments);
        return machine.start(variant.withTools(program, named.toList()));
    }
}

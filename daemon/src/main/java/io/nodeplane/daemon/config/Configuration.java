package io.nodeplane.daemon.config;

import static io.nodeplane.document.Unset.or;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.document.Document;
import io.nodeplane.document.GoDuration;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.dataformat.yaml.YAMLMapper;
import tools.jackson.dataformat.yaml.YAMLWriteFeature;

/** The configuration in force: the file or the flags, by kube-proxy's rules of precedence, with every default filled in. */
public final class Configuration {
    private static final Set<String> WIN_OVER_FILE =
            Set.of("--proxy-mode", "--hostname-override", "--v", "--logging-format", "--vmodule");
    private static final Set<String> HEALTH_FLAGS = Set.of("--healthz-port", "--healthz-bind-address");
    private static final int AGENT_HEALTH_PORT = 10248;

    final Flags flags;
    final KubeProxyConfiguration fields;
    final List<String> warnings = new ArrayList<>();

    final ModeSettings mode;

    /** Flags that both the kubelet and kube-proxy have, and that are meant for the agent. */
    private final Set<String> sharedForTheAgent = new HashSet<>();

    private @Nullable Document document;

    public Configuration(Flags flags) throws IOException {
        this.flags = flags;
        flags.removedFlags().forEach(flag -> warnings.add(flag + " is no longer a kube-proxy flag, and is ignored"));
        if (!flags.agent.isOn() && !flags.agentFlags().isEmpty()) {
            throw new ConfigException(
                    flags.agentFlags().getFirst() + " is a flag of the pod agent; add --pod-agent, or leave it out");
        }
        if (flags.agent.isOn()) {
            leaveToTheAgent();
        }
        fields = flags.configFile.isEmpty() ? fromFlags() : fromFile(Path.of(flags.configFile));
        String writtenFor = or(fields.mode, "iptables");
        fields.mode = or(flags.configuration.mode, writtenFor);
        fields.detectLocalMode = or(fields.detectLocalMode, "ClusterCIDR");
        fields.hostnameOverride = fields.hostnameOverride.strip().toLowerCase(Locale.ROOT);

        fields.portRange = "";
        if (secondNode().isPresent() && !fields.detectLocalMode.equals("ClusterCIDR")) {
            warnings.add("detectLocalMode " + fields.detectLocalMode
                    + " may take the pods of --second-node for outside clients; use ClusterCIDR");
        }
        mode = ModeSettings.takeFrom(fields, file().map(_ -> writtenFor), warnings::add);
    }

    public boolean wantsCleanup() {
        return flags.cleanup;
    }

    public boolean wantsInitOnly() {
        return flags.initOnly;
    }

    public Optional<Path> file() {
        return pathOf(flags.configFile);
    }

    /** The agent's Node, if that is another than the machine's own. */
    public Optional<String> secondNode() {
        return Optional.of(flags.agent.secondNode.strip().toLowerCase(Locale.ROOT))
                .filter(name -> !name.isEmpty());
    }

    public AgentOptions agentOptions() {
        return flags.agent;
    }

    boolean isHealthFlagOfTheProxy(String flag) {
        return HEALTH_FLAGS.contains(flag) && !sharedForTheAgent.contains(flag);
    }

    /** The agent's kubeconfig. The flag applies even with a config file, whose own kubeconfig is then the proxy's. */
    public Optional<Path> nodeKubeconfig() {
        return pathOf(or(flags.configuration.clientConnection.kubeconfig, fields.clientConnection.kubeconfig));
    }

    /** The proxy's kubeconfig when the agent runs too, unless the proxy shares the node's. */
    public Optional<Path> proxyKubeconfig() {
        return pathOf(flags.agent.proxyKubeconfig)
                .or(() -> pathOf(fields.clientConnection.kubeconfig)
                        .filter(file -> !nodeKubeconfig().equals(Optional.of(file))));
    }

    public Optional<Path> readyFile() {
        return pathOf(flags.readyFile);
    }

    public Optional<Path> writeTo() {
        return pathOf(flags.writeConfigTo);
    }

    public List<String> warnings() {
        return warnings;
    }

    public boolean logsAsJson() {
        return fields.logging.format.equals("json");
    }

    public int verbosity() {
        return fields.logging.verbosity;
    }

    public String toYaml() {
        return YAMLMapper.builder()
                .disable(YAMLWriteFeature.WRITE_DOC_START_MARKER, YAMLWriteFeature.SPLIT_LINES)
                .enable(YAMLWriteFeature.MINIMIZE_QUOTES, YAMLWriteFeature.ALWAYS_QUOTE_NUMBERS_AS_STRINGS)
                .build()
                .writeValueAsString(fields);
    }

    /** The body of {@code /configz}. */
    public String toJson() {
        return JsonMapper.shared().writeValueAsString(Map.of("kubeproxy.config.k8s.io", fields));
    }

    /** Prefixes a problem with the flag or config field that the value came from. */
    String blame(String flag, String field, String problem) {
        boolean fromFlag = WIN_OVER_FILE.contains(flag) && flags.has(flag);
        return document == null || fromFlag
                ? flag + ": " + problem
                : String.valueOf(document.problem(field, problem).getMessage());
    }

    public static Optional<Path> pathOf(String text) {
        return text.isEmpty() ? Optional.empty() : Optional.of(Path.of(text));
    }

    /** If the command line was written for the kubelet, gives {@code --config} and the health flags to the agent. */
    private void leaveToTheAgent() throws IOException {
        boolean kubeletsFile = !flags.configFile.isEmpty()
                && YamlFile.readOne(Path.of(flags.configFile)).text("kind").equals("KubeletConfiguration");
        if (kubeletsFile) {
            flags.agent.configFile = flags.configFile;
            flags.configFile = "";
        }
        if (kubeletsFile || !flags.agent.configDir.isEmpty() || flags.healthzPort == AGENT_HEALTH_PORT) {
            sharedForTheAgent.addAll(HEALTH_FLAGS);
            flags.healthzPort = KubeProxyConfiguration.HEALTH_PORT;
            flags.configuration.healthzBindAddress = "";
        }
    }

    private KubeProxyConfiguration fromFlags() {
        KubeProxyConfiguration given = flags.configuration;
        given.healthzBindAddress =
                flags.healthzPort == 0 ? "" : withPort(or(given.healthzBindAddress, "0.0.0.0"), flags.healthzPort);
        given.metricsBindAddress =
                flags.metricsPort == 0 ? "" : withPort(or(given.metricsBindAddress, "127.0.0.1"), flags.metricsPort);
        return given;
    }

    private KubeProxyConfiguration fromFile(Path file) throws IOException {
        document = YamlFile.readOne(file);
        if (!document.text("kind").equals(KubeProxyConfiguration.KIND)) {
            String advice = document.text("kind").equals("ConfigMap") ? "; pass the file inside the ConfigMap" : "";
            throw document.problem("kind", "must be " + KubeProxyConfiguration.KIND + advice);
        }
        if (!document.text("apiVersion").equals(KubeProxyConfiguration.API_VERSION)) {
            throw document.problem("apiVersion", "must be " + KubeProxyConfiguration.API_VERSION);
        }
        KubeProxyConfiguration read = document.bindStrictly(KubeProxyConfiguration.class, warnings::add);
        replaceZerosWithDefaults(read);
        overrideFromFlags(read);
        return read;
    }

    /** Generated files spell out every field, with Go's zero value where they mean "the default". */
    private static void replaceZerosWithDefaults(KubeProxyConfiguration read) {
        KubeProxyConfiguration defaults = new KubeProxyConfiguration();
        read.bindAddress = or(read.bindAddress, defaults.bindAddress);
        boolean v6 = read.bindAddress.contains(":");
        read.healthzBindAddress =
                withPort(or(read.healthzBindAddress, v6 ? "::" : "0.0.0.0"), KubeProxyConfiguration.HEALTH_PORT);
        read.metricsBindAddress =
                withPort(or(read.metricsBindAddress, v6 ? "::1" : "127.0.0.1"), KubeProxyConfiguration.METRICS_PORT);
        read.configSyncPeriod = read.configSyncPeriod.orIfZero(defaults.configSyncPeriod);
        read.iptables.syncPeriod = read.iptables.syncPeriod.orIfZero(defaults.iptables.syncPeriod);
        read.ipvs.syncPeriod = read.ipvs.syncPeriod.orIfZero(defaults.ipvs.syncPeriod);
        read.nftables.syncPeriod = read.nftables.syncPeriod.orIfZero(defaults.iptables.syncPeriod);
        if (GoDuration.ZERO.equals(read.iptables.minSyncPeriod)) {
            read.iptables.minSyncPeriod = null;
        }
        read.clientConnection.contentType =
                or(read.clientConnection.contentType, defaults.clientConnection.contentType);
        if (read.clientConnection.qps.signum() == 0) {
            read.clientConnection.qps = defaults.clientConnection.qps;
        }
        if (read.clientConnection.burst == 0) {
            read.clientConnection.burst = defaults.clientConnection.burst;
        }
        read.logging.format = or(read.logging.format, defaults.logging.format);
        String flush = or(read.logging.flushFrequency, "0");
        read.logging.flushFrequency =
                flush.matches("0s?") ? defaults.logging.flushFrequency : flush.replaceFirst("^(\\d+)$", "$1ns");
    }

    private void overrideFromFlags(KubeProxyConfiguration read) {
        KubeProxyConfiguration given = flags.configuration;

        read.hostnameOverride = or(given.hostnameOverride, read.hostnameOverride);
        if (flags.has("--v")) {
            read.logging.verbosity = given.logging.verbosity;
        }
        if (flags.has("--logging-format")) {
            read.logging.format = given.logging.format;
        }
        if (flags.has("--vmodule")) {
            read.logging.vmodule = given.logging.vmodule;
        }
        if (flags.has("--log-flush-frequency")) {
            read.logging.flushFrequency = given.logging.flushFrequency;
        }
        flags.configurationFlags().stream()
                .filter(flag -> !WIN_OVER_FILE.contains(flag) && !flag.startsWith("--log-"))
                .filter(flag -> !sharedForTheAgent.contains(flag))
                .filter(flag -> !(flags.agent.isOn() && flag.equals("--kubeconfig")))
                .forEach(flag -> warnings.add(flag + " is ignored beside --config; set it in " + flags.configFile));
    }

    private static String withPort(String address, int port) {
        try {
            return new IpPort(IpAddress.parse(address), port).toString();
        } catch (IllegalArgumentException e) {
            return address; // Has a port already, or is invalid and Settings will say so.
        }
    }
}

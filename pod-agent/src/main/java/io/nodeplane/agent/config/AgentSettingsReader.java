package io.nodeplane.agent.config;

import static io.nodeplane.document.Unset.or;
import static java.util.Comparator.comparingInt;

import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.ImageName;
import io.nodeplane.agent.spec.NodePod;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpRequest;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Turns fields and flags into settings. A flag wins over its field. */
final class AgentSettingsReader {
    private static final int MOST = Integer.MAX_VALUE;
    private static final KubeletConfiguration DEFAULTS = new KubeletConfiguration();
    private static final Path KUBELET_ROOT = Path.of("/var/lib/kubelet");

    private final AgentFlags flags;
    private final ConfigFile file;
    private final KubeletConfiguration fields;

    AgentSettingsReader(AgentFlags flags, ConfigFile file) {
        this.flags = flags;
        this.file = file;
        this.fields = file.fields;
    }

    AgentSettings read() throws IOException {
        fields.featureGates
                .keySet()
                .forEach(gate -> file.warn("featureGates", gate + " is not a gate of this agent, ignored"));
        AgentSettings.Provider provider = flags.provider().read(flags.nodeName());
        boolean usesCri = provider.name().equals(AgentSettings.Provider.CRI);
        Path ofThisUser =
                Path.of(System.getenv().getOrDefault("HOME", "/"), ".local/state/nodeplane", flags.nodeName());
        Path root = Path.of(or(flags.rootDir(), (usesCri ? KUBELET_ROOT : ofThisUser).toString()))
                .toAbsolutePath()
                .normalize();
        Path podLogs = Path.of(or(fields.podLogsDir, DEFAULTS.podLogsDir)).normalize();
        file.require(podLogs.isAbsolute(), "podLogsDir", "must be an absolute path");
        AgentSettings settings = new AgentSettings(
                identity(),
                provider,
                runtime(),
                new PodFolders(
                        root,
                        podLogs,
                        provider.secondNode() ? podLogs.resolveSibling("containers") : Path.of("/var/log/containers")),
                staticPods(),
                podDefaults(),
                new LimitFields(file, fields).read(),
                new AgentSettings.Logs(
                        largestLog(),
                        file.within(2, MOST, fields.containerLogMaxFiles, "containerLogMaxFiles"),
                        file.period(all -> all.containerLogMonitorInterval, "containerLogMonitorInterval")),
                images(),
                new AgentSettings.Eviction(
                        new Thresholds(file).read(),
                        Duration.ofSeconds(
                                fields.evictionMaxPodGracePeriod < 0 ? MOST : fields.evictionMaxPodGracePeriod),
                        file.period(all -> all.evictionPressureTransitionPeriod, "evictionPressureTransitionPeriod"),
                        fields.localStorageCapacityIsolation),
                shutdown(),
                serving(),
                certificates(root),
                Json.write(Map.of("kubeletconfig", fields)));
        if (usesCri && provider.secondNode()) {
            requireNothingOfTheKubelets(settings);
        }
        return settings;
    }

    /** The agent removes every pod that it finds and does not know, as the kubelet does. */
    private static void requireNothingOfTheKubelets(AgentSettings settings) throws IOException {
        List<String> shared = new ArrayList<>();
        if (settings.runtime()
                .socket()
                .toString()
                .matches("(/var)?/run/(containerd/containerd|crio/crio|cri-dockerd)\\.sock")) {
            shared.add("containerRuntimeEndpoint");
        }
        if (settings.folders().root().equals(KUBELET_ROOT)) {
            shared.add("--root-dir");
        }
        if (settings.folders().podLogs().equals(Path.of(DEFAULTS.podLogsDir))) {
            shared.add("podLogsDir");
        }
        if (settings.limits().perQos() && settings.limits().cgroupRoot().isEmpty()) {
            shared.add("cgroupRoot");
        }
        if (!shared.isEmpty()) {
            throw new IOException("--second-node: the agent would remove the kubelet's pods; give it its own "
                    + String.join(", ", shared));
        }
    }

    /** The size at which a log is rotated. Zero, also returned for a negative size, means no rotation. */
    private long largestLog() throws IOException {
        String size = or(fields.containerLogMaxSize, DEFAULTS.containerLogMaxSize);
        long bytes = file.quantity(ResourceList.STORAGE, size.replaceFirst("^-", ""), "containerLogMaxSize");
        return size.startsWith("-") ? 0 : bytes;
    }

    private AgentSettings.Identity identity() throws IOException {
        if (!flags.cloudProvider().matches("|external")) {
            throw new IOException("--cloud-provider: must be external or empty, not \"" + flags.cloudProvider() + '"');
        }
        if (file.isSetInTheMainFile("nodeStatusUpdateFrequency")
                && !fields.nodeStatusUpdateFrequency.value().isZero()
                && (!file.isSet("nodeStatusReportFrequency")
                        || fields.nodeStatusReportFrequency.value().isZero())) {
            fields.nodeStatusReportFrequency = fields.nodeStatusUpdateFrequency;
        }
        int leaseSeconds = or(fields.nodeLeaseDurationSeconds, DEFAULTS.nodeLeaseDurationSeconds);
        return new AgentSettings.Identity(
                flags.nodeName(),
                NodeFlags.addresses(flags.nodeIps()),
                fields.registerNode,
                NodeFlags.labels(flags.labels()),
                flags.taints().isEmpty() ? fields.registerWithTaints : NodeFlags.taints(flags.taints()),
                fields.providerID,
                !flags.cloudProvider().isEmpty(),
                file.period(all -> all.nodeStatusUpdateFrequency, "nodeStatusUpdateFrequency"),
                file.period(all -> all.nodeStatusReportFrequency, "nodeStatusReportFrequency"),
                Duration.ofSeconds(file.within(1, MOST, leaseSeconds, "nodeLeaseDurationSeconds")),
                fields.nodeStatusMaxImages < 0 ? MOST : fields.nodeStatusMaxImages,
                file.within(0, MOST, fields.eventRecordQPS, "eventRecordQPS"),
                file.within(1, MOST, or(fields.eventBurst, DEFAULTS.eventBurst), "eventBurst"));
    }

    private AgentSettings.Endpoint runtime() throws IOException {
        fields.containerRuntimeEndpoint =
                or(flags.runtimeEndpoint(), or(fields.containerRuntimeEndpoint, DEFAULTS.containerRuntimeEndpoint));
        if (!flags.runtimeEndpoint().isEmpty()
                && socketOf(flags.runtimeEndpoint()).isEmpty()) {
            throw new IOException("--container-runtime-endpoint: " + noSocket(flags.runtimeEndpoint()));
        }
        return new AgentSettings.Endpoint(
                socket(fields.containerRuntimeEndpoint, "containerRuntimeEndpoint"),
                socket(or(fields.imageServiceEndpoint, fields.containerRuntimeEndpoint), "imageServiceEndpoint"),
                file.period(all -> all.runtimeRequestTimeout, "runtimeRequestTimeout"));
    }

    private Path socket(String endpoint, String field) throws IOException {
        return socketOf(endpoint).orElseThrow(() -> file.wrong(field, noSocket(endpoint)));
    }

    private static Optional<Path> socketOf(String endpoint) {
        return Optional.of(endpoint.replaceFirst("^unix://", ""))
                .filter(path -> path.startsWith("/"))
                .map(Path::of);
    }

    private static String noSocket(String endpoint) {
        return '"' + endpoint + "\" is not a socket such as unix:///run/containerd/containerd.sock";
    }

    private AgentSettings.StaticPods staticPods() throws IOException {
        Optional<HttpRequest> request =
                fields.staticPodURL.isEmpty() ? Optional.empty() : Optional.of(staticPodRequest());
        return new AgentSettings.StaticPods(
                file.path(fields.staticPodPath, "staticPodPath"),
                file.period(all -> all.fileCheckFrequency, "fileCheckFrequency"),
                request,
                file.period(all -> all.httpCheckFrequency, "httpCheckFrequency"));
    }

    private HttpRequest staticPodRequest() throws IOException {
        HttpRequest.Builder request;
        try {
            request = HttpRequest.newBuilder(URI.create(fields.staticPodURL));
        } catch (IllegalArgumentException _) {
            throw file.wrong("staticPodURL", "must be an http or https URL");
        }
        try {
            fields.staticPodURLHeader.forEach((name, values) -> values.forEach(value -> request.header(name, value)));
            return request.build();
        } catch (IllegalArgumentException _) {
            throw file.wrong("staticPodURLHeader", "holds a header that cannot be sent");
        }
    }

    private AgentSettings.PodDefaults podDefaults() throws IOException {
        for (String server : fields.clusterDNS) {
            file.address(server, "clusterDNS");
        }
        long idsPerPod = fields.userNamespaces.idsPerPod;
        long unit = DEFAULTS.userNamespaces.idsPerPod;
        file.require(
                idsPerPod > 0 && idsPerPod % unit == 0 && idsPerPod < 1L << 32,
                "userNamespaces.idsPerPod",
                "must be a multiple of " + unit + ", below 2^32");
        return new AgentSettings.PodDefaults(
                fields.clusterDomain,
                fields.clusterDNS,
                file.path(fields.resolvConf, "resolvConf"),
                fields.allowedUnsafeSysctls,
                fields.seccompDefault,
                idsPerPod,
                file.period(all -> all.syncFrequency, "syncFrequency"),
                file.period(all -> all.volumeStatsAggPeriod, "volumeStatsAggPeriod"));
    }

    private List<AgentSettings.ShutdownGroup> shutdown() throws IOException {
        Duration total = file.period(all -> all.shutdownGracePeriod, "shutdownGracePeriod");
        Duration critical = file.period(all -> all.shutdownGracePeriodCriticalPods, "shutdownGracePeriodCriticalPods");
        file.require(
                critical.compareTo(total) <= 0,
                "shutdownGracePeriodCriticalPods",
                "must not exceed shutdownGracePeriod");
        List<AgentSettings.ShutdownGroup> byPriority = fields.shutdownGracePeriodByPodPriority.stream()
                .map(group -> new AgentSettings.ShutdownGroup(
                        group.priority, Duration.ofSeconds(Math.max(0, group.shutdownGracePeriodSeconds))))
                .sorted(comparingInt(AgentSettings.ShutdownGroup::priority))
                .toList();
        file.require(
                total.isZero() || byPriority.isEmpty(),
                "shutdownGracePeriodByPodPriority",
                "cannot be set with shutdownGracePeriod");
        return total.isZero()
                ? byPriority
                : List.of(
                        new AgentSettings.ShutdownGroup(0, total.minus(critical)),
                        new AgentSettings.ShutdownGroup(NodePod.LOWEST_CRITICAL_PRIORITY, critical));
    }

    private AgentSettings.Images images() throws IOException {
        for (String name : fields.imageKeepList) {
            file.require(ImageName.parse(name).isPresent(), "imageKeepList", '"' + name + "\" is not an image name");
        }
        int parallel = file.within(0, MOST, fields.maxParallelImagePulls, "maxParallelImagePulls");
        if (!file.isSet("serializeImagePulls")) {
            fields.serializeImagePulls = parallel < 2;
        }
        int high = file.within(0, 100, fields.imageGCHighThresholdPercent, "imageGCHighThresholdPercent");
        return new AgentSettings.Images(
                or(parallel, fields.serializeImagePulls ? 1 : MOST),
                file.period(all -> all.imageMinimumGCAge, "imageMinimumGCAge"),
                file.period(all -> all.imageMaximumGCAge, "imageMaximumGCAge"),
                high,
                file.within(0, high, fields.imageGCLowThresholdPercent, "imageGCLowThresholdPercent"),
                fields.imageKeepList,
                CredentialProviderConfig.read(flags.credentialProviderConfig(), flags.credentialProviderDir()));
    }

    private AgentSettings.Serving serving() throws IOException {
        String mode = or(fields.authorization.mode, DEFAULTS.authorization.mode);
        file.require(
                Set.of("Webhook", "AlwaysAllow").contains(mode),
                "authorization.mode",
                "must be Webhook or AlwaysAllow");
        file.require(
                fields.tlsMinVersion.matches("|VersionTLS1[0-3]"),
                "tlsMinVersion",
                "must be VersionTLS12 or VersionTLS13");
        int port = file.within(1, 65535, or(fields.port, DEFAULTS.port), "port");
        int healthPort = file.within(0, 65535, fields.healthzPort, "healthzPort");
        int readOnlyPort = file.within(0, 65535, fields.readOnlyPort, "readOnlyPort");
        InetSocketAddress health = new InetSocketAddress(
                file.address(or(fields.healthzBindAddress, DEFAULTS.healthzBindAddress), "healthzBindAddress"),
                healthPort);
        InetSocketAddress secure =
                new InetSocketAddress(file.address(or(fields.address, DEFAULTS.address), "address"), port);
        return new AgentSettings.Serving(
                Optional.of(health).filter(_ -> healthPort > 0),
                Optional.of(secure).filter(_ -> fields.enableServer),
                Optional.of(new InetSocketAddress(secure.getAddress(), readOnlyPort))
                        .filter(_ -> readOnlyPort > 0),
                fields.enableDebuggingHandlers,
                fields.enableSystemLogHandler,
                fields.tlsMinVersion.equals("VersionTLS13") ? List.of("TLSv1.3") : List.of("TLSv1.3", "TLSv1.2"),
                fields.tlsCipherSuites,
                file.readable(fields.authentication.x509.clientCAFile, "authentication.x509.clientCAFile"),
                fields.authentication.anonymous.enabled,
                Optional.of(file.period(all -> all.authentication.webhook.cacheTTL, "authentication.webhook.cacheTTL"))
                        .filter(_ -> fields.authentication.webhook.enabled),
                mode.equals("Webhook"),
                file.period(
                        all -> all.authorization.webhook.cacheAuthorizedTTL,
                        "authorization.webhook.cacheAuthorizedTTL"),
                file.period(
                        all -> all.authorization.webhook.cacheUnauthorizedTTL,
                        "authorization.webhook.cacheUnauthorizedTTL"));
    }

    private AgentSettings.Certificates certificates(Path root) throws IOException {
        file.require(
                fields.tlsCertFile.isEmpty() == fields.tlsPrivateKeyFile.isEmpty(),
                "tlsCertFile",
                "must be set together with tlsPrivateKeyFile");
        String certDir = flags.certDir();
        return new AgentSettings.Certificates(
                certDir.isEmpty() ? root.resolve("pki") : Path.of(certDir).toAbsolutePath(),
                fields.rotateCertificates,
                fields.serverTLSBootstrap,
                file.readable(fields.tlsCertFile, "tlsCertFile"),
                file.readable(fields.tlsPrivateKeyFile, "tlsPrivateKeyFile"));
    }
}

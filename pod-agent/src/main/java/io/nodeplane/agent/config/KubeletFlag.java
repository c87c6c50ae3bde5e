package io.nodeplane.agent.config;

import static java.util.stream.Collectors.toMap;

import io.nodeplane.document.Document;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * One of the kubelet's flags that stands for a config field, or that the agent has no use for.
 *
 * @param field its path in the config, or empty if the flag is ignored
 */
public record KubeletFlag(String name, Syntax syntax, String field) {
    /** How a flag's value is written. */
    public enum Syntax {
        SWITCH,
        TEXT,
        /** {@code a,b} */
        LIST,
        /** {@code a=1,b=2} */
        PAIRS,
        /** {@code a<1,b<2} */
        THRESHOLDS,
        /** {@code a:1,a:2} */
        HEADERS,
        /** {@code 0:a=1,b=2;1:a=3} */
        RESERVATIONS
    }

    /** A flag on the command line, with a value for each time that it stands there. */
    public record Given(KubeletFlag flag, List<String> values) {}

    private static final List<KubeletFlag> HONOURED = List.of(
            new KubeletFlag("--address", Syntax.TEXT, "address"),
            new KubeletFlag("--allowed-unsafe-sysctls", Syntax.LIST, "allowedUnsafeSysctls"),
            new KubeletFlag("--anonymous-auth", Syntax.SWITCH, "authentication.anonymous.enabled"),
            new KubeletFlag("--authentication-token-webhook", Syntax.SWITCH, "authentication.webhook.enabled"),
            new KubeletFlag("--authentication-token-webhook-cache-ttl", Syntax.TEXT, "authentication.webhook.cacheTTL"),
            new KubeletFlag("--authorization-mode", Syntax.TEXT, "authorization.mode"),
            new KubeletFlag(
                    "--authorization-webhook-cache-authorized-ttl",
                    Syntax.TEXT,
                    "authorization.webhook.cacheAuthorizedTTL"),
            new KubeletFlag(
                    "--authorization-webhook-cache-unauthorized-ttl",
                    Syntax.TEXT,
                    "authorization.webhook.cacheUnauthorizedTTL"),
            new KubeletFlag("--cgroup-driver", Syntax.TEXT, "cgroupDriver"),
            new KubeletFlag("--cgroup-root", Syntax.TEXT, "cgroupRoot"),
            new KubeletFlag("--cgroups-per-qos", Syntax.SWITCH, "cgroupsPerQOS"),
            new KubeletFlag("--client-ca-file", Syntax.TEXT, "authentication.x509.clientCAFile"),
            new KubeletFlag("--cluster-dns", Syntax.LIST, "clusterDNS"),
            new KubeletFlag("--cluster-domain", Syntax.TEXT, "clusterDomain"),
            new KubeletFlag("--container-log-max-files", Syntax.TEXT, "containerLogMaxFiles"),
            new KubeletFlag("--container-log-max-size", Syntax.TEXT, "containerLogMaxSize"),
            new KubeletFlag("--cpu-cfs-quota", Syntax.SWITCH, "cpuCFSQuota"),
            new KubeletFlag("--cpu-manager-policy", Syntax.TEXT, "cpuManagerPolicy"),
            new KubeletFlag("--cpu-manager-policy-options", Syntax.PAIRS, "cpuManagerPolicyOptions"),
            new KubeletFlag("--cpu-manager-reconcile-period", Syntax.TEXT, "cpuManagerReconcilePeriod"),
            new KubeletFlag("--enable-debugging-handlers", Syntax.SWITCH, "enableDebuggingHandlers"),
            new KubeletFlag("--enable-server", Syntax.SWITCH, "enableServer"),
            new KubeletFlag("--enforce-node-allocatable", Syntax.LIST, "enforceNodeAllocatable"),
            new KubeletFlag("--event-burst", Syntax.TEXT, "eventBurst"),
            new KubeletFlag("--event-qps", Syntax.TEXT, "eventRecordQPS"),
            new KubeletFlag("--eviction-hard", Syntax.THRESHOLDS, "evictionHard"),
            new KubeletFlag("--eviction-max-pod-grace-period", Syntax.TEXT, "evictionMaxPodGracePeriod"),
            new KubeletFlag("--eviction-minimum-reclaim", Syntax.PAIRS, "evictionMinimumReclaim"),
            new KubeletFlag("--eviction-pressure-transition-period", Syntax.TEXT, "evictionPressureTransitionPeriod"),
            new KubeletFlag("--eviction-soft", Syntax.THRESHOLDS, "evictionSoft"),
            new KubeletFlag("--eviction-soft-grace-period", Syntax.PAIRS, "evictionSoftGracePeriod"),
            new KubeletFlag("--file-check-frequency", Syntax.TEXT, "fileCheckFrequency"),
            new KubeletFlag("--healthz-bind-address", Syntax.TEXT, "healthzBindAddress"),
            new KubeletFlag("--healthz-port", Syntax.TEXT, "healthzPort"),
            new KubeletFlag("--http-check-frequency", Syntax.TEXT, "httpCheckFrequency"),
            new KubeletFlag("--image-gc-high-threshold", Syntax.TEXT, "imageGCHighThresholdPercent"),
            new KubeletFlag("--image-gc-low-threshold", Syntax.TEXT, "imageGCLowThresholdPercent"),
            new KubeletFlag("--image-service-endpoint", Syntax.TEXT, "imageServiceEndpoint"),
            new KubeletFlag("--kube-reserved", Syntax.PAIRS, "kubeReserved"),
            new KubeletFlag("--kube-reserved-cgroup", Syntax.TEXT, "kubeReservedCgroup"),
            new KubeletFlag("--kubelet-healthz-bind-address", Syntax.TEXT, "healthzBindAddress"),
            new KubeletFlag("--kubelet-healthz-port", Syntax.TEXT, "healthzPort"),
            new KubeletFlag("--local-storage-capacity-isolation", Syntax.SWITCH, "localStorageCapacityIsolation"),
            new KubeletFlag("--manifest-url", Syntax.TEXT, "staticPodURL"),
            new KubeletFlag("--manifest-url-header", Syntax.HEADERS, "staticPodURLHeader"),
            new KubeletFlag("--max-pods", Syntax.TEXT, "maxPods"),
            new KubeletFlag("--memory-manager-policy", Syntax.TEXT, "memoryManagerPolicy"),
            new KubeletFlag("--minimum-image-ttl-duration", Syntax.TEXT, "imageMinimumGCAge"),
            new KubeletFlag("--node-status-max-images", Syntax.TEXT, "nodeStatusMaxImages"),
            new KubeletFlag("--node-status-update-frequency", Syntax.TEXT, "nodeStatusUpdateFrequency"),
            new KubeletFlag("--pod-manifest-path", Syntax.TEXT, "staticPodPath"),
            new KubeletFlag("--pod-max-pids", Syntax.TEXT, "podPidsLimit"),
            new KubeletFlag("--pods-per-core", Syntax.TEXT, "podsPerCore"),
            new KubeletFlag("--port", Syntax.TEXT, "port"),
            new KubeletFlag("--provider-id", Syntax.TEXT, "providerID"),
            new KubeletFlag("--read-only-port", Syntax.TEXT, "readOnlyPort"),
            new KubeletFlag("--register-node", Syntax.SWITCH, "registerNode"),
            new KubeletFlag("--reserved-cpus", Syntax.TEXT, "reservedSystemCPUs"),
            new KubeletFlag("--reserved-memory", Syntax.RESERVATIONS, "reservedMemory"),
            new KubeletFlag("--resolv-conf", Syntax.TEXT, "resolvConf"),
            new KubeletFlag("--rotate-certificates", Syntax.SWITCH, "rotateCertificates"),
            new KubeletFlag("--rotate-server-certificates", Syntax.SWITCH, "serverTLSBootstrap"),
            new KubeletFlag("--runtime-request-timeout", Syntax.TEXT, "runtimeRequestTimeout"),
            new KubeletFlag("--seccomp-default", Syntax.SWITCH, "seccompDefault"),
            new KubeletFlag("--serialize-image-pulls", Syntax.SWITCH, "serializeImagePulls"),
            new KubeletFlag("--sync-frequency", Syntax.TEXT, "syncFrequency"),
            new KubeletFlag("--system-reserved", Syntax.PAIRS, "systemReserved"),
            new KubeletFlag("--system-reserved-cgroup", Syntax.TEXT, "systemReservedCgroup"),
            new KubeletFlag("--tls-cert-file", Syntax.TEXT, "tlsCertFile"),
            new KubeletFlag("--tls-cipher-suites", Syntax.LIST, "tlsCipherSuites"),
            new KubeletFlag("--tls-min-version", Syntax.TEXT, "tlsMinVersion"),
            new KubeletFlag("--tls-private-key-file", Syntax.TEXT, "tlsPrivateKeyFile"),
            new KubeletFlag("--topology-manager-policy", Syntax.TEXT, "topologyManagerPolicy"),
            new KubeletFlag("--topology-manager-policy-options", Syntax.PAIRS, "topologyManagerPolicyOptions"),
            new KubeletFlag("--topology-manager-scope", Syntax.TEXT, "topologyManagerScope"),
            new KubeletFlag("--volume-stats-agg-period", Syntax.TEXT, "volumeStatsAggPeriod"));

    private static final String IGNORED_SWITCHES = """
            contention-profiling enable-controller-attach-detach enable-load-reader exit-on-lock-contention
            experimental-allocatable-ignore-eviction fail-cgroupv1 fail-swap-on kernel-memcg-notification
            log-cadvisor-usage make-iptables-util-chains protect-kernel-defaults runonce storage-driver-secure
            """;

    private static final String IGNORED_OPTIONS = """
            application-metrics-count-limit container-hints containerd containerd-namespace cpu-cfs-quota-period
            event-storage-age-limit event-storage-event-limit experimental-mounter-path global-housekeeping-interval
            hairpin-mode housekeeping-interval kubelet-cgroups lock-file max-open-files maximum-dead-containers
            maximum-dead-containers-per-container minimum-container-ttl-duration pod-cidr qos-reserved
            registry-burst registry-qps runtime-cgroups storage-driver-buffer-duration
            storage-driver-db storage-driver-host storage-driver-password storage-driver-table storage-driver-user
            streaming-connection-idle-timeout system-cgroups volume-plugin-dir
            """;

    public static List<KubeletFlag> all() {
        var ignored = Stream.concat(ignored(IGNORED_SWITCHES, Syntax.SWITCH), ignored(IGNORED_OPTIONS, Syntax.TEXT));
        return Stream.concat(HONOURED.stream(), ignored).toList();
    }

    /** The field as the values set it. Lists and maps add up, and of anything else the last counts. */
    Document toDocument(List<String> values) throws IOException {
        List<String> entries = values.stream()
                .flatMap(value -> Stream.of(value.split(",", -1)))
                .map(String::strip)
                .filter(entry -> !entry.isEmpty())
                .toList();
        Object value = switch (syntax) {
            case SWITCH, TEXT -> values.getLast();
            case LIST -> entries;
            case PAIRS -> lastOfEach(split(entries, "="));
            case THRESHOLDS -> lastOfEach(split(entries, "<"));
            case HEADERS -> split(entries, ":");
            case RESERVATIONS -> reservations(values);
        };
        return Document.ofField(name, field, value);
    }

    /** The field's value, in the shape that a YAML file would give it. */
    private List<Map<String, Object>> reservations(List<String> values) throws IOException {
        List<String> ofNodes = values.stream()
                .flatMap(value -> Stream.of(value.split(";", -1)))
                .filter(entry -> !entry.isBlank())
                .toList();
        List<Map<String, Object>> reservations = new ArrayList<>();
        for (Map.Entry<String, List<String>> node : split(ofNodes, ":").entrySet()) {
            reservations.add(Map.of(
                    "numaNode",
                    node.getKey(),
                    "limits",
                    lastOfEach(split(List.of(String.join(",", node.getValue()).split(",", -1)), "="))));
        }
        return reservations;
    }

    private Map<String, List<String>> split(List<String> entries, String separator) throws IOException {
        Map<String, List<String>> byKey = new LinkedHashMap<>();
        for (String entry : entries) {
            String[] parts = entry.split(separator, 2);
            if (parts.length < 2) {
                throw new IOException(name + ": write each entry as name" + separator + "value");
            }
            byKey.computeIfAbsent(parts[0].strip(), _ -> new ArrayList<>()).add(parts[1].strip());
        }
        return byKey;
    }

    private static Map<String, String> lastOfEach(Map<String, List<String>> byKey) {
        return byKey.entrySet().stream()
                .collect(toMap(Map.Entry::getKey, entry -> entry.getValue().getLast()));
    }

    private static Stream<KubeletFlag> ignored(String names, Syntax syntax) {
        return Stream.of(names.strip().split("\\s+", -1)).map(name -> new KubeletFlag("--" + name, syntax, ""));
    }
}

package io.nodeplane.daemon.config;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.nodeplane.document.GoDuration;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * The fields of kube-proxy's config file, each with its default and the flag that sets it.
 *
 * <p>An instance is filled either by the flags or by a file, never both. Nothing is checked here: see {@link Settings}.
 */
final class KubeProxyConfiguration implements Section {
    static final String API_VERSION = "kubeproxy.config.k8s.io/v1alpha1";
    static final String KIND = "KubeProxyConfiguration";
    static final int HEALTH_PORT = 10256;
    static final int METRICS_PORT = 10249;

    String apiVersion = API_VERSION;
    String kind = KIND;

    @Option(
            names = "--proxy-mode",
            paramLabel = "MODE",
            description = "iptables (the default), ipvs or nftables. Wins over --config.")
    String mode = "";

    @Option(
            names = "--hostname-override",
            paramLabel = "NAME",
            description = "This Node's name, if not the host name. Wins over --config.")
    String hostnameOverride = "";

    @Option(
            names = "--bind-address",
            paramLabel = "IP",
            description = "This node's primary address, if not the Node's. Nothing binds to it.")
    String bindAddress = "0.0.0.0";

    @Option(
            names = "--healthz-bind-address",
            paramLabel = "IP:PORT",
            description = "Where /healthz, /livez and /readyz answer. Default: 0.0.0.0:10256.")
    String healthzBindAddress = "";

    @Option(
            names = "--metrics-bind-address",
            paramLabel = "IP:PORT",
            description = "Where /metrics, /proxyMode and /configz answer. Default: 127.0.0.1:10249.")
    String metricsBindAddress = "";

    @Option(
            names = "--bind-address-hard-fail",
            description = "Exit if one of those two ports is taken, rather than retry.")
    boolean bindAddressHardFail;

    @Option(
            names = "--cluster-cidr",
            paramLabel = "CIDR[,CIDR]",
            description = "The pods' range, or an IPv4 and IPv6 pair. Other sources are masqueraded.")
    String clusterCIDR = "";

    @Option(
            names = "--detect-local-mode",
            paramLabel = "MODE",
            description =
                    "How to tell pod traffic: ClusterCIDR (the default), NodeCIDR, BridgeInterface or InterfaceNamePrefix.")
    String detectLocalMode = "";

    @Mixin
    DetectLocal detectLocal = new DetectLocal();

    @Option(
            names = "--nodeport-addresses",
            split = ",",
            paramLabel = "CIDR",
            description =
                    "Where node ports answer: ranges, or primary, localhost or all. Default: all, but primary in nftables mode.")
    @Nullable
    List<String> nodePortAddresses;

    @Mixin
    Iptables iptables = new Iptables();

    @Mixin
    Ipvs ipvs = new Ipvs();

    Nftables nftables = new Nftables();

    @Mixin
    Conntrack conntrack = new Conntrack();

    @Mixin
    ClientConnection clientConnection = new ClientConnection();

    @Mixin
    LoggingConfiguration logging = new LoggingConfiguration();

    @Option(
            names = "--oom-score-adj",
            paramLabel = "N",
            description = "This process's oom_score_adj, -1000 to 1000. Default: -999.")
    int oomScoreAdj = -999;

    @JsonInclude(NON_EMPTY)
    @Option(
            names = "--feature-gates",
            split = ",",
            paramLabel = "NAME=BOOL",
            description = "Only PreferSameTrafficDistribution and AllBeta have an effect.")
    Map<String, Boolean> featureGates = new TreeMap<>();

    // The rest is accepted, written back and otherwise unused.

    @Option(
            names = "--config-sync-period",
            paramLabel = "DURATION",
            description = "No effect: there is no cache to replay.")
    GoDuration configSyncPeriod = GoDuration.parse("15m");

    @Option(names = "--profiling", description = "No effect: there is no /debug/pprof in Java.")
    boolean enableProfiling;

    @Option(
            names = "--show-hidden-metrics-for-version",
            paramLabel = "VERSION",
            description = "No effect: no metric is hidden.")
    String showHiddenMetricsForVersion = "";

    String portRange = "";

    Winkernel winkernel = new Winkernel();

    @JsonInclude(NON_DEFAULT)
    boolean windowsRunAsService;

    static final class DetectLocal implements Section {
        @Option(
                names = "--pod-bridge-interface",
                paramLabel = "NAME",
                description = "The pods' bridge, for BridgeInterface.")
        String bridgeInterface = "";

        @Option(
                names = "--pod-interface-name-prefix",
                paramLabel = "PREFIX",
                description = "How the pods' interfaces start, for InterfaceNamePrefix.")
        String interfaceNamePrefix = "";
    }

    static final class Iptables implements Section {
        @Option(names = "--masquerade-all", description = "Masquerade all traffic to cluster IPs.")
        boolean masqueradeAll;

        @Option(
                names = "--iptables-masquerade-bit",
                paramLabel = "BIT",
                description = "The bit of the packet mark that asks for masquerading. Default: 14.")
        int masqueradeBit = 14;

        @Option(
                names = "--iptables-localhost-nodeports",
                fallbackValue = "true",
                description = "Serve IPv4 node ports on localhost too. Default: true.")
        boolean localhostNodePorts = true;

        @Option(
                names = "--iptables-sync-period",
                paramLabel = "DURATION",
                description = "How often to check that the rules are still there. Default: 30s.")
        GoDuration syncPeriod = GoDuration.parse("30s");

        @Option(
                names = "--iptables-min-sync-period",
                paramLabel = "DURATION",
                description = "The least time between two syncs. Default: it adapts to the load.")
        @Nullable
        GoDuration minSyncPeriod;
    }

    static final class Ipvs implements Section {
        @Option(names = "--ipvs-scheduler", paramLabel = "NAME", description = "The IPVS scheduler. Default: rr.")
        String scheduler = "";

        @Option(
                names = "--ipvs-exclude-cidrs",
                split = ",",
                paramLabel = "CIDR",
                description = "Ranges whose virtual servers are another program's.")
        @Nullable
        List<String> excludeCIDRs;

        @Option(names = "--ipvs-strict-arp", description = "Do not answer ARP for Service addresses.")
        boolean strictARP;

        @Option(
                names = "--ipvs-tcp-timeout",
                paramLabel = "DURATION",
                description = "The IPVS timeout of idle TCP connections. 0 keeps the kernel's.")
        GoDuration tcpTimeout = GoDuration.ZERO;

        @Option(names = "--ipvs-tcpfin-timeout", paramLabel = "DURATION", description = "The same after a FIN.")
        GoDuration tcpFinTimeout = GoDuration.ZERO;

        @Option(names = "--ipvs-udp-timeout", paramLabel = "DURATION", description = "The same for UDP.")
        GoDuration udpTimeout = GoDuration.ZERO;

        @Option(
                names = "--ipvs-sync-period",
                paramLabel = "DURATION",
                description = "As --iptables-sync-period, for IPVS mode.")
        GoDuration syncPeriod = GoDuration.parse("30s");

        @Option(
                names = "--ipvs-min-sync-period",
                paramLabel = "DURATION",
                description = "As --iptables-min-sync-period, for IPVS mode.")
        @Nullable
        GoDuration minSyncPeriod;
    }

    static final class Conntrack implements Section {
        @Option(
                names = "--conntrack-max-per-core",
                paramLabel = "N",
                description = "Conntrack entries for each CPU. 0 keeps the table's size. Default: 32768.")
        int maxPerCore = 32768;

        @Option(
                names = "--conntrack-min",
                paramLabel = "N",
                description = "The least size of the conntrack table. Default: 131072.")
        int min = 131072;

        @Option(
                names = "--conntrack-tcp-timeout-established",
                paramLabel = "DURATION",
                description = "The timeout of idle TCP connections. 0 keeps the kernel's. Default: 24h.")
        GoDuration tcpEstablishedTimeout = GoDuration.parse("24h");

        @Option(
                names = "--conntrack-tcp-timeout-close-wait",
                paramLabel = "DURATION",
                description = "The same in state CLOSE_WAIT. Default: 1h.")
        GoDuration tcpCloseWaitTimeout = GoDuration.parse("1h");

        @Option(
                names = "--conntrack-udp-timeout",
                paramLabel = "DURATION",
                description = "The same for unanswered UDP flows. Default: 0.")
        GoDuration udpTimeout = GoDuration.ZERO;

        @Option(
                names = "--conntrack-udp-timeout-stream",
                paramLabel = "DURATION",
                description = "The same for answered UDP flows. Default: 0.")
        GoDuration udpStreamTimeout = GoDuration.ZERO;

        @Option(names = "--conntrack-tcp-be-liberal", description = "Have conntrack accept out-of-window TCP packets.")
        boolean tcpBeLiberal;
    }

    static final class ClientConnection implements Section {
        @Option(
                names = "--kubeconfig",
                paramLabel = "FILE",
                description = "The API server and credentials. Default: the pod's service account.")
        String kubeconfig = "";

        @Option(
                names = "--kube-api-qps",
                paramLabel = "N",
                description = "Events sent to the API server each second, at most. Default: 5.")
        BigDecimal qps = BigDecimal.valueOf(5);

        @Option(names = "--kube-api-burst", paramLabel = "N", description = "No effect: requests never come in bursts.")
        int burst = 10;

        @Option(
                names = "--kube-api-content-type",
                paramLabel = "TYPE",
                description = "No effect: lists are protobuf, and watches JSON.")
        String contentType = "application/vnd.kubernetes.protobuf";

        String acceptContentTypes = "";
    }

    static final class Nftables implements Section {
        boolean masqueradeAll;
        int masqueradeBit = 14;
        GoDuration syncPeriod = GoDuration.ZERO;
        GoDuration minSyncPeriod = GoDuration.ZERO;
    }

    static final class Winkernel implements Section {
        String networkName = "";
        String sourceVip = "";
        String rootHnsEndpointName = "";
        boolean enableDSR;
        boolean forwardHealthCheckVip;
    }
}

package io.nodeplane.daemon.config;

import static java.util.stream.Collectors.joining;

import io.nodeplane.conntrack.ConntrackTuning;
import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.plan.LocalDetector;
import io.nodeplane.core.plan.ProxySettings;
import io.nodeplane.document.GoDuration;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.ipvs.kernel.Scheduling;
import io.nodeplane.ipvs.mode.IpvsSettings;
import io.nodeplane.kube.client.ClientConfig;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks each value, and names a wrong one as the operator wrote it: by its flag, or by its field in the file. */
final class SettingsReader {
    private static final String NODE_HINTS_GATE = "PreferSameTrafficDistribution";
    private static final int LONGEST_INTERFACE_NAME = 15;

    private final Configuration configuration;
    private final KubeProxyConfiguration fields;
    private final Flags flags;

    SettingsReader(Configuration configuration) {
        this.configuration = configuration;
        this.fields = configuration.fields;
        this.flags = configuration.flags;
    }

    Settings read() throws ConfigException {
        Mode mode = mode();
        String flag = mode == Mode.IPVS ? "--ipvs" : "--iptables";
        GoDuration period = configuration.mode.syncPeriod();
        Duration syncPeriod = positive(period, flag + "-sync-period", mode + ".syncPeriod");
        String minFlag = flag + "-min-sync-period";
        Duration minSyncPeriod = notNegative(configuration.mode.minSyncPeriod(), minFlag, mode + ".minSyncPeriod");
        if (minSyncPeriod.compareTo(syncPeriod) > 0) {
            throw wrong(minFlag, mode + ".minSyncPeriod", "must not exceed the sync period, " + period);
        }
        positive(fields.configSyncPeriod, "--config-sync-period", "configSyncPeriod");
        within(0, Integer.MAX_VALUE, fields.clientConnection.burst, "--kube-api-burst", "clientConnection.burst");
        within(0, Integer.MAX_VALUE, fields.logging.verbosity, "--v", "logging.verbosity");
        parsed(fields.logging.flushFrequency, GoDuration::parse, "--log-flush-frequency", "logging.flushFrequency");
        if (!Set.of("text", "json").contains(fields.logging.format)) {
            throw wrong(
                    "--logging-format", "logging.format", "must be text or json, not \"" + fields.logging.format + '"');
        }
        if (fields.enableProfiling) {
            configuration.warnings.add("profiling has no effect, as there is no /debug/pprof; see NODEPLANE_JAVA_OPTS");
        }
        return new Settings(
                mode,
                proxy(),
                Configuration.pathOf(flags.servicesDir),
                Configuration.pathOf(fields.clientConnection.kubeconfig),
                master(),
                fields.clientConnection.qps.doubleValue(),
                flavor(),
                syncPeriod,
                minSyncPeriod,
                conntrack(),
                ipvs(),
                flags.serviceMetrics,
                listenAddress(fields.healthzBindAddress, "--healthz-bind-address", "healthzBindAddress"),
                listenAddress(fields.metricsBindAddress, "--metrics-bind-address", "metricsBindAddress"),
                fields.bindAddressHardFail,
                within(-1000, 1000, fields.oomScoreAdj, "--oom-score-adj", "oomScoreAdj"));
    }

    private Mode mode() throws ConfigException {
        for (Mode mode : Mode.values()) {
            if (mode.toString().equals(fields.mode)) {
                return mode;
            }
        }
        if (flags.cleanup) {
            return Mode.IPTABLES; // A cleanup covers every mode, whichever the node ran.
        }
        String choices =
                Stream.of(Mode.values()).map(mode -> "--proxy-mode=" + mode).collect(joining(" or "));
        throw new ConfigException(
                "proxy mode \"" + fields.mode + "\" is not supported; pass " + choices + ", which wins over --config");
    }

    private ProxySettings proxy() throws ConfigException {
        IpAddress bindAddress = parsed(fields.bindAddress, IpAddress::parse, "--bind-address", "bindAddress");
        List<String> nodePortAddresses = entries(fields.nodePortAddresses);
        List<Cidr> nodePortRanges = new ArrayList<>();
        for (String entry : nodePortAddresses) {
            switch (entry) {
                case "primary" -> {}
                case "localhost" ->
                    Stream.of(IpFamily.values()).map(IpFamily::loopback).forEach(nodePortRanges::add);
                case "all" ->
                    Stream.of(IpFamily.values())
                            .map(family -> new Cidr(IpAddress.wildcard(family), 0))
                            .forEach(nodePortRanges::add);
                default -> nodePortRanges.add(parsed(entry, Cidr::parse, "--nodeport-addresses", "nodePortAddresses"));
            }
        }
        return new ProxySettings(
                nodeName(),
                configuration.secondNode(),
                Optional.of(bindAddress).filter(address -> !address.isWildcard()),
                localDetector(),
                configuration.mode.masqueradeAll(),
                within(
                        0,
                        31,
                        configuration.mode.masqueradeBit(),
                        "--iptables-masquerade-bit",
                        (fields.mode.equals("nftables") ? "nftables" : "iptables") + ".masqueradeBit"),
                nodePortRanges,
                nodePortAddresses.contains("primary"),
                fields.iptables.localhostNodePorts && fields.mode.equals("iptables"),
                nodeHints());
    }

    private String nodeName() throws ConfigException {
        if (!fields.hostnameOverride.isEmpty()) {
            return fields.hostnameOverride;
        }

        try {
            return Files.readAllLines(Path.of("/proc/sys/kernel/hostname"))
                    .getFirst()
                    .strip()
                    .toLowerCase(Locale.ROOT);
        } catch (IOException e) {
            throw new ConfigException("cannot read the host name; pass --hostname-override", e);
        }
    }

    private LocalDetector localDetector() throws ConfigException {
        List<Cidr> clusterCidrs = new ArrayList<>();
        for (String entry : entries(List.of(fields.clusterCIDR.split(",", -1)))) {
            clusterCidrs.add(parsed(entry, Cidr::parse, "--cluster-cidr", "clusterCIDR"));
        }
        if (clusterCidrs.stream().map(Cidr::family).distinct().count() != clusterCidrs.size()) {
            throw wrong("--cluster-cidr", "clusterCIDR", "must be one range, or one IPv4 and one IPv6 range");
        }
        return switch (fields.detectLocalMode) {
            case "ClusterCIDR" -> new LocalDetector.ClusterCidr(clusterCidrs);
            case "NodeCIDR" -> new LocalDetector.NodeCidr();
            case "BridgeInterface" ->
                podInterface(
                        fields.detectLocal.bridgeInterface,
                        false,
                        "--pod-bridge-interface",
                        "detectLocal.bridgeInterface");
            case "InterfaceNamePrefix" ->
                podInterface(
                        fields.detectLocal.interfaceNamePrefix,
                        true,
                        "--pod-interface-name-prefix",
                        "detectLocal.interfaceNamePrefix");
            default ->
                throw wrong(
                        "--detect-local-mode",
                        "detectLocalMode",
                        "must be ClusterCIDR, NodeCIDR, BridgeInterface or InterfaceNamePrefix, not \""
                                + fields.detectLocalMode + '"');
        };
    }

    private LocalDetector podInterface(String name, boolean isPrefix, String flag, String field)
            throws ConfigException {
        String pattern = isPrefix ? name + "+" : name;
        if (!Match.isName(pattern) || pattern.length() > LONGEST_INTERFACE_NAME) {
            throw wrong(
                    flag,
                    field,
                    "must be an interface name for the detector " + fields.detectLocalMode + ", not \"" + name + '"');
        }
        return new LocalDetector.Interface(name, isPrefix);
    }

    private boolean nodeHints() {
        fields.featureGates.keySet().stream()
                .filter(gate -> !gate.equals(NODE_HINTS_GATE) && !gate.equals("AllBeta"))
                .forEach(gate -> configuration.warnings.add("the feature gate " + gate + " has no effect here"));
        return fields.featureGates.getOrDefault(NODE_HINTS_GATE, fields.featureGates.getOrDefault("AllBeta", true));
    }

    private ConntrackTuning conntrack() throws ConfigException {
        KubeProxyConfiguration.Conntrack given = fields.conntrack;
        return new ConntrackTuning(
                within(0, Integer.MAX_VALUE, given.maxPerCore, "--conntrack-max-per-core", "conntrack.maxPerCore"),
                within(0, Integer.MAX_VALUE, given.min, "--conntrack-min", "conntrack.min"),
                notNegative(
                        given.tcpEstablishedTimeout,
                        "--conntrack-tcp-timeout-established",
                        "conntrack.tcpEstablishedTimeout"),
                notNegative(
                        given.tcpCloseWaitTimeout,
                        "--conntrack-tcp-timeout-close-wait",
                        "conntrack.tcpCloseWaitTimeout"),
                notNegative(given.udpTimeout, "--conntrack-udp-timeout", "conntrack.udpTimeout"),
                notNegative(given.udpStreamTimeout, "--conntrack-udp-timeout-stream", "conntrack.udpStreamTimeout"),
                given.tcpBeLiberal);
    }

    private IpvsSettings ipvs() throws ConfigException {
        KubeProxyConfiguration.Ipvs given = fields.ipvs;
        String scheduler = given.scheduler.isEmpty() ? IpvsSettings.DEFAULTS.scheduler() : given.scheduler;
        if (fields.mode.equals("ipvs") && !Scheduling.isName(scheduler)) {
            throw wrong(
                    "--ipvs-scheduler",
                    "ipvs.scheduler",
                    "must name a scheduler, such as rr, wlc or mh, not \"" + scheduler + '"');
        }
        List<Cidr> excluded = new ArrayList<>();
        for (String entry : entries(given.excludeCIDRs)) {
            excluded.add(parsed(entry, Cidr::parse, "--ipvs-exclude-cidrs", "ipvs.excludeCIDRs"));
        }
        List<Cidr> bindable = new ArrayList<>();
        for (String entry : entries(flags.ipvsBindCidrs)) {
            try {
                bindable.add(Cidr.parse(entry));
            } catch (IllegalArgumentException e) {
                throw new ConfigException("--ipvs-bind-cidrs: " + e.getMessage());
            }
        }
        if (flags.ipvsDrainTimeout.value().isNegative()) {
            throw new ConfigException("--ipvs-drain-timeout: must be 0 or more, not " + flags.ipvsDrainTimeout);
        }
        return new IpvsSettings(
                scheduler,
                excluded,
                bindable,
                given.strictARP,
                notNegative(given.tcpTimeout, "--ipvs-tcp-timeout", "ipvs.tcpTimeout"),
                notNegative(given.tcpFinTimeout, "--ipvs-tcpfin-timeout", "ipvs.tcpFinTimeout"),
                notNegative(given.udpTimeout, "--ipvs-udp-timeout", "ipvs.udpTimeout"),
                Optional.of(flags.ipvsDrainTimeout.value()).filter(Duration::isPositive),
                flags.serviceMetrics);
    }

    private Optional<Flavor> flavor() throws ConfigException {
        return switch (flags.iptablesBackend) {
            case "auto" -> Optional.empty();
            case "nft" -> Optional.of(Flavor.NFT);
            case "legacy" -> Optional.of(Flavor.LEGACY);
            default ->
                throw new ConfigException(
                        "--iptables-backend: must be auto, nft or legacy, not \"" + flags.iptablesBackend + '"');
        };
    }

    private Optional<URI> master() throws ConfigException {
        try {
            return flags.master.isEmpty() ? Optional.empty() : Optional.of(ClientConfig.serverUrl(flags.master));
        } catch (IllegalArgumentException e) {
            throw new ConfigException("--master: " + e.getMessage(), e);
        }
    }

    private Optional<InetSocketAddress> listenAddress(String text, String flag, String field) throws ConfigException {
        return text.isEmpty()
                ? Optional.empty()
                : Optional.of(parsed(text, IpPort::parse, flag, field).toSocketAddress());
    }

    private static List<String> entries(@Nullable List<String> list) {
        return list == null
                ? List.of()
                : list.stream()
                        .map(String::strip)
                        .filter(entry -> !entry.isEmpty())
                        .toList();
    }

    private int within(int least, int most, int value, String flag, String field) throws ConfigException {
        if (value < least || value > most) {
            throw wrong(
                    flag,
                    field,
                    (most == Integer.MAX_VALUE ? "must be at least " + least : "must be from " + least + " to " + most)
                            + ", not " + value);
        }
        return value;
    }

    private Duration positive(GoDuration duration, String flag, String field) throws ConfigException {
        if (!duration.value().isPositive()) {
            throw wrong(flag, field, "must be above 0, not " + duration);
        }
        return duration.value();
    }

    private Duration notNegative(GoDuration duration, String flag, String field) throws ConfigException {
        if (duration.value().isNegative()) {
            throw wrong(flag, field, "must be 0 or more, not " + duration);
        }
        return duration.value();
    }

    private <T> T parsed(String text, Function<String, T> parser, String flag, String field) throws ConfigException {
        try {
            return parser.apply(text);
        } catch (IllegalArgumentException e) {
            throw wrong(flag, field, String.valueOf(e.getMessage()));
        }
    }

    private ConfigException wrong(String flag, String field, String problem) {
        return new ConfigException(configuration.blame(flag, field, problem));
    }
}

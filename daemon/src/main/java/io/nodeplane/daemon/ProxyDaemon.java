package io.nodeplane.daemon;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.conntrack.UdpCleaner;
import io.nodeplane.core.event.EventPublisher;
import io.nodeplane.core.event.EventRecorder;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.explain.Explainer;
import io.nodeplane.core.health.HealthCheckPorts;
import io.nodeplane.core.health.HealthRoutes;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.health.Vitals;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.source.ApiSource;
import io.nodeplane.core.source.DirectorySource;
import io.nodeplane.core.source.Source;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.core.sync.FamilySync;
import io.nodeplane.core.sync.Inbox;
import io.nodeplane.core.sync.Overview;
import io.nodeplane.core.sync.SyncContext;
import io.nodeplane.core.sync.SyncEngine;
import io.nodeplane.core.sync.SyncLoop;
import io.nodeplane.core.sync.SyncMetrics;
import io.nodeplane.core.sync.SyncObserver;
import io.nodeplane.daemon.api.ApiClients;
import io.nodeplane.daemon.api.Login;
import io.nodeplane.daemon.api.ServerAddresses;
import io.nodeplane.daemon.config.ConfigWatch;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.HostSetup;
import io.nodeplane.daemon.host.LocalAddresses;
import io.nodeplane.daemon.host.ProxyPort;
import io.nodeplane.daemon.status.OperatorRoutes;
import io.nodeplane.daemon.status.StatusReader;
import io.nodeplane.http.Handler;
import io.nodeplane.http.HttpServer;
import io.nodeplane.http.Limits;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.iptables.driver.ToolChoice;
import io.nodeplane.iptables.nftables.KubeProxyTable;
import io.nodeplane.netlink.NetlinkException;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Wires a source, the engine and a mode's backends together, and runs them until one fails. */
final class ProxyDaemon {
    private static final Logger log = LoggerFactory.getLogger(ProxyDaemon.class);

    private final Configuration configuration;
    private final Settings settings;
    private final PrometheusRegistry registry;
    private final Tasks tasks = new Tasks();
    private final Instant started = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    private final Source source;
    private final String sourceName;
    private final BooleanSupplier sourceIsUp;
    private final Optional<EventPublisher> publisher;
    private final Events events;
    private final HostSetup host;
    private final ProxyHealth health;
    private final SyncMetrics metrics;

    /** Checks the credentials and the host, and changes nothing. */
    ProxyDaemon(
            Configuration configuration,
            Settings settings,
            ApiClients clients,
            Login login,
            PrometheusRegistry registry)
            throws IOException {
        this.registry = registry;
        this.metrics = new SyncMetrics(registry);
        this.configuration = configuration;
        this.settings = settings;
        String nodeName = settings.proxy().nodeName();
        Optional<Path> directory = settings.servicesDir();
        Supplier<Set<IpAddress>> apiServer = Set::of;
        if (directory.isPresent()) {
            source = new DirectorySource(directory.get(), nodeName, ToolChoice::proxyRulesExist);
            sourceName = directory.get().toString();
            sourceIsUp = () -> true;
            publisher = Optional.empty();
        } else {
            KubernetesClient client = clients.createForProxy(login);
            apiServer = new ServerAddresses(client.getMasterUrl().getHost());
            source = new ApiSource(client, nodeName);
            sourceName = client.getMasterUrl().toString();
            sourceIsUp = clients::proxyIsWatching;
            publisher = Optional.of(new EventPublisher(client, nodeName, settings.eventsPerSecond()));
        }
        events = new EventRecorder(nodeName, event -> publisher.ifPresent(target -> target.accept(event)));
        host = HostSetup.check(settings, apiServer, registry);
        health = new ProxyHealth(host.families(), settings.syncPeriod().multipliedBy(2), System::nanoTime);
    }

    void run() throws IOException, InterruptedException {
        log.info(
                "nodeplane {} on Node {}: {} mode, {} tools, {}",
                Main.version(),
                settings.proxy().nodeName(),
                settings.mode(),
                host.tools().getFirst().flavor(),
                host.families());
        Inbox inbox = new Inbox(health, metrics);
        boolean besideAgent = configuration.agentOptions().enabled;
        NodeGuard guard = new NodeGuard(
                settings.proxy(), host.families(), inbox, besideAgent ? Optional.empty() : Optional.of(tasks::fail));
        boolean fromApi = settings.servicesDir().isEmpty();
        tasks.start("source", () -> source.run(fromApi ? guard : inbox));
        publisher.ifPresent(target -> tasks.start("events", target::run));
        Optional<Path> configFile = configuration.file().filter(Files::isRegularFile);
        if (configFile.isPresent()) {
            tasks.start("config", new ConfigWatch(configFile.get())::run);
        }
        tasks.start("sync", () -> {
            HttpServer server = new HttpServer(Limits.forThisProcess());
            HealthCheckPorts healthChecks = new HealthCheckPorts(server, health, events);
            SyncEngine engine = engine(healthChecks);
            Tenancy tenancy = new Tenancy(
                    statusPorts(server, engine.overview(), new Vitals(health, healthChecks, sourceIsUp)),
                    healthChecks,
                    host.tools(),
                    events);
            tenancy.enter(settings.bindHardFail());
            host.apply(events);
            ConntrackAlarm.start(events, registry);
            if (besideAgent) {
                tasks.start("tools-hint", () -> ToolsHint.keep(host.tools()));
            }
            events.nodeNormal("Starting", "StartKubeProxy", "");
            if (fromApi) {
                guard.awaitUsableNode();
            }
            new SyncLoop(inbox, engine, tenancy, settings.minSyncPeriod()).run();
        });
        tasks.awaitFailure();
    }

    private List<StatusPort> statusPorts(HttpServer server, Overview engine, Vitals vitals) {
        RuntimeMetrics.register(registry);
        HealthRoutes healthRoutes = new HealthRoutes(health, registry);
        OperatorRoutes operatorRoutes = new OperatorRoutes(
                new StatusReader(
                        Main.version(),
                        settings,
                        host.tools().getFirst().flavor(),
                        sourceName,
                        started,
                        engine,
                        vitals),
                new Explainer(
                        engine,
                        vitals,
                        settings.proxy(),
                        LocalAddresses::forNodePorts,
                        host.mode().hasOneRoutePerFrontend()));
        Handler metricsRoutes =
                operatorRoutes.before(MetricsRoutes.handler(registry, configuration, settings.mode(), healthRoutes));
        List<StatusPort> ports = new ArrayList<>();
        settings.healthAddress()
                .ifPresent(address -> ports.add(
                        new StatusPort(server, ProxyPort.HEALTH, address, healthRoutes.handler(), events, tasks)));
        settings.metricsAddress()
                .ifPresent(address ->
                        ports.add(new StatusPort(server, ProxyPort.METRICS, address, metricsRoutes, events, tasks)));
        return ports;
    }

    private SyncEngine engine(HealthCheckPorts healthChecks) {
        IptablesMetrics iptablesMetrics = new IptablesMetrics(registry);
        SyncContext context = SyncContext.real(health, metrics, events, settings.syncPeriod(), CpuClock::nanos);
        tasks.start("health-check-ports", healthChecks::run);
        List<FamilySync> families = new ArrayList<>();
        for (Iptables tools : host.tools()) {
            IpFamily family = tools.family();
            Backend backend = host.mode().backend(new Driver(tools, iptablesMetrics), events);
            List<SyncObserver> observers = List.of(
                    this::removeOtherModes,
                    udpCleanup(family),
                    sync -> healthChecks.update(sync.policy(), sync.changes()));
            families.add(new FamilySync(family, backend, observers, context));
        }
        return new SyncEngine(settings.proxy(), families, LocalAddresses::forNodePorts, context);
    }

    /** Only after a full sync, when our own rules are known to carry the traffic. */
    private void removeOtherModes(SyncObserver.Applied sync) {
        if (!sync.full()) {
            return;
        }
        host.mode().removeOtherModes();
        try {
            if (KubeProxyTable.remove(sync.policy().family())) {
                log.info("Removed kube-proxy's {} nftables table", sync.policy().family());
            }
        } catch (NetlinkException e) {
            log.warn("{}", e.getMessage());
        }
    }

    private SyncObserver udpCleanup(IpFamily family) {
        UdpCleaner cleaner = new UdpCleaner(
                family == IpFamily.IPV4 ? StandardProtocolFamily.INET : StandardProtocolFamily.INET6,
                LocalAddresses::all,
                (deleted, took) -> metrics.cleanedConntrack(family, deleted, took));
        tasks.start("udp-cleaner-" + family, cleaner::run);
        return new UdpCleanup(cleaner);
    }
}

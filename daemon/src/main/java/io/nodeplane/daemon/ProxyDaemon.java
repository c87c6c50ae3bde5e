package io.nodeplane.daemon;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.conntrack.UdpCleaner;
import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.explain.Explainer;
import io.nodeplane.core.health.HealthCheckPorts;
import io.nodeplane.core.health.HealthRoutes;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.health.ProxyProblems;
import io.nodeplane.core.health.ReadyFile;
import io.nodeplane.core.lock.ProxyLock;
import io.nodeplane.core.lock.ProxyPort;
import io.nodeplane.core.lock.StatusPort;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.PlanChange;
import io.nodeplane.core.source.ApiSource;
import io.nodeplane.core.source.DirectorySource;
import io.nodeplane.core.source.NodeGuard;
import io.nodeplane.core.source.Source;
import io.nodeplane.core.status.OperatorRoutes;
import io.nodeplane.core.status.StatusReader;
import io.nodeplane.core.sync.EngineView;
import io.nodeplane.core.sync.EventQueue;
import io.nodeplane.core.sync.FamilySync;
import io.nodeplane.core.sync.ModeExit;
import io.nodeplane.core.sync.Standby;
import io.nodeplane.core.sync.SyncContext;
import io.nodeplane.core.sync.SyncEngine;
import io.nodeplane.core.sync.SyncLoop;
import io.nodeplane.core.sync.SyncMetrics;
import io.nodeplane.core.sync.SyncObserver;
import io.nodeplane.core.task.Tasks;
import io.nodeplane.daemon.config.ConfigWatch;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.ConntrackAlarm;
import io.nodeplane.daemon.host.HostSetup;
import io.nodeplane.daemon.host.LocalAddresses;
import io.nodeplane.daemon.host.Modes;
import io.nodeplane.daemon.host.NodeplaneProcesses;
import io.nodeplane.daemon.host.UdpCleanup;
import io.nodeplane.daemon.jvm.CpuClock;
import io.nodeplane.daemon.jvm.RuntimeMetrics;
import io.nodeplane.http.Handler;
import io.nodeplane.http.HttpLimits;
import io.nodeplane.http.HttpServer;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ClientConfig;
import io.nodeplane.kube.event.EventWriter;
import io.nodeplane.kube.event.Reporter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.json.JsonMapper;

/** Wires a source, the engine and a mode's backends together, and runs them until one fails. */
final class ProxyDaemon {
    private static final Logger log = LoggerFactory.getLogger(ProxyDaemon.class);
    private static final Duration LAST_ANSWERS = Duration.ofMillis(100);

    private final Configuration configuration;
    private final Settings settings;
    private final boolean inPlaceOfTheKubelet;
    private final PrometheusRegistry registry;
    private final Tasks tasks = new Tasks();
    private final Instant started = Instant.now().truncatedTo(ChronoUnit.MILLIS);
    private final Source source;
    private final Optional<EventWriter> eventWriter;
    private final ProxyEvents events;
    private final Map<IpFamily, List<ModeExit>> exits = new EnumMap<>(IpFamily.class);
    private final HostSetup host;
    private final Proxier proxier;
    private final ProxyHealth health;
    private final SyncMetrics metrics;

    /** Checks the credentials and the host, and changes nothing. */
    ProxyDaemon(
            Configuration configuration,
            Settings settings,
            ApiClients clients,
            ClientConfig login,
            boolean inPlaceOfTheKubelet,
            PrometheusRegistry registry)
            throws IOException {
        this.inPlaceOfTheKubelet = inPlaceOfTheKubelet;
        this.registry = registry;
        this.metrics = new SyncMetrics(registry);
        this.configuration = configuration;
        this.settings = settings;
        String nodeName = settings.proxy().nodeName();
        Optional<Path> directory = settings.servicesDir();
        Optional<ApiClient> api =
                directory.isPresent() ? Optional.empty() : Optional.of(clients.create(login, JsonMapper.shared()));
        Modes modes = new Modes(settings, api.map(client -> client.server().getHost()), registry);
        source = api.isPresent()
                ? new ApiSource(api.get(), nodeName, modes.chosen().usesServiceCidrs(), registry)
                : new DirectorySource(directory.orElseThrow(), nodeName, this::rulesExist);
        eventWriter = api.map(
                client -> new EventWriter(client, Reporter.KUBE_PROXY, nodeName, settings.eventsPerSecond(), 1));
        events = new ProxyEventRecorder(nodeName, event -> eventWriter.ifPresent(writer -> writer.accept(event)));

        host = HostSetup.check(settings, modes.chosen());
        proxier = host.proxier();
        proxier.families().forEach(family -> exits.put(family, modes.exitsOfTheOthers(family, proxier)));
        health = new ProxyHealth(proxier.families(), settings.syncPeriod().multipliedBy(2), System::nanoTime);
    }

    /** The consumer is given what is to be done when a signal ends the process. */
    void run(Consumer<Runnable> atExit, Supplier<StatusReader.AgentTroubles> agent)
            throws IOException, InterruptedException {
        log.info(
                "nodeplane {} on Node {}: {} mode, {} tools, {}",
                Main.version(),
                settings.proxy().nodeName(),
                settings.mode(),
                proxier.tools(),
                proxier.families());
        EventQueue queue = new EventQueue(health, metrics);

        NodeGuard guard = new NodeGuard(
                settings.proxy(),
                proxier.families(),
                queue,
                inPlaceOfTheKubelet ? Optional.empty() : Optional.of(tasks::fail));
        boolean fromApi = settings.servicesDir().isEmpty();
        tasks.start("source", () -> source.run(fromApi ? guard : queue));
        eventWriter.ifPresent(EventWriter::start);
        Optional<Path> configFile = configuration.file().filter(Files::isRegularFile);
        if (configFile.isPresent()) {
            tasks.start("config", new ConfigWatch(configFile.get())::run);
        }
        configuration.readyFile().ifPresent(file -> tasks.start("ready-file", new ReadyFile(file, health)::run));
        tasks.start("sync", () -> {
            HttpServer server = new HttpServer(HttpLimits.forThisProcess());
            atExit.accept(() -> {
                prepareForTheNextProxy();
                leaveThePorts(server);
            });
            HealthCheckPorts healthChecks = new HealthCheckPorts(server, health, events);
            SyncEngine engine = engine(healthChecks);
            ProxyLock lock = new ProxyLock(
                    statusPorts(
                            server, engine.view(), new ProxyProblems(health, healthChecks, source::isCurrent), agent),
                    healthChecks,
                    new KernelSigns(),
                    events);
            Standby standby = new Standby(queue, engine, health, fromApi ? guard::isUsable : queue::isListed);
            lock.acquire(settings.bindHardFail(), configuration.readyFile().isPresent(), standby);
            host.apply(events);
            ConntrackAlarm.start(events, registry);
            if (inPlaceOfTheKubelet) {
                tasks.start("kubelet-rules", proxier::keepKubeletRules);
            }
            events.nodeNormal("Starting", "StartKubeProxy", "");
            engine.readAhead();
            if (fromApi) {
                guard.awaitUsableNode();
            }
            new SyncLoop(queue, engine, lock, settings.minSyncPeriod()).run();
        });
        tasks.awaitFailure();
    }

    /** A nodeplane that stands by takes the rules as they are, and should not have to wait. */
    private void prepareForTheNextProxy() {
        if (!NodeplaneProcesses.isOneWaiting()) {
            proxier.prepareForKubeProxy();
        }
    }

    /** While a process ends, the kernel would still give its sockets clients, which the next process can answer. */
    private static void leaveThePorts(HttpServer server) {
        server.stopListening();
        LockSupport.parkNanos(LAST_ANSWERS.toNanos());
    }

    private List<StatusPort> statusPorts(
            HttpServer server,
            EngineView engine,
            ProxyProblems proxyProblems,
            Supplier<StatusReader.AgentTroubles> agent) {
        RuntimeMetrics.register(registry, Main.version());
        HealthRoutes healthRoutes = new HealthRoutes(health, registry);
        OperatorRoutes operatorRoutes = new OperatorRoutes(
                new StatusReader(
                        Main.version(),
                        settings.proxy().nodeName(),
                        settings.mode().toString(),
                        proxier.tools(),
                        source.origin(),
                        settings.servicesDir().isEmpty(),
                        started,
                        engine,
                        proxyProblems,
                        agent),
                new Explainer(
                        engine,
                        proxyProblems,
                        settings.proxy(),
                        LocalAddresses::forNodePorts,
                        proxier.hasOneRoutePerFrontend()),
                source);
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
        SyncContext context = SyncContext.real(health, metrics, events, settings.syncPeriod(), CpuClock::nanos);
        tasks.start("health-check-ports", healthChecks::run);
        List<FamilySync> families = new ArrayList<>();
        for (IpFamily family : proxier.families()) {
            List<SyncObserver> observers = List.of(udpCleanup(family), new HealthCheckFeed(healthChecks));
            families.add(new FamilySync(
                    family, proxier.dataplane(family, events), requireNonNull(exits.get(family)), observers, context));
        }
        return new SyncEngine(settings.proxy(), families, LocalAddresses::forNodePorts, context);
    }

    private boolean rulesExist() {
        return proxier.rulesExist()
                || !familiesWhere(ModeExit::hasSeparateTables).isEmpty();
    }

    private Set<IpFamily> familiesWhere(Predicate<ModeExit> test) {
        return exits.entrySet().stream()
                .filter(family -> family.getValue().stream().anyMatch(test))
                .map(Map.Entry::getKey)
                .collect(toSet());
    }

    private SyncObserver udpCleanup(IpFamily family) {
        UdpCleaner cleaner = new UdpCleaner(
                family == IpFamily.IPV4 ? StandardProtocolFamily.INET : StandardProtocolFamily.INET6,
                LocalAddresses::all,
                (deleted, took) -> metrics.cleanedConntrack(family, deleted, took));
        tasks.start("udp-cleaner-" + family, cleaner::run);
        return new UdpCleanup(cleaner);
    }

    private record HealthCheckFeed(HealthCheckPorts ports) implements SyncObserver {
        @Override
        public void applied(Applied sync) {
            ports.update(sync.policy(), sync.changes());
        }

        @Override
        public void standingBy(NodePolicy policy, List<PlanChange> changes) {
            ports.share(policy, changes);
        }
    }

    private final class KernelSigns implements ProxyLock.Host {
        @Override
        public boolean tryLock() throws IOException {
            return NodeplaneProcesses.tryLock();
        }

        @Override
        public boolean kubeProxyHasWritten() {
            return proxier.kubeProxyHasWritten();
        }

        @Override
        public Set<IpFamily> familiesWithNewTables() {
            return familiesWhere(ModeExit::hasReappeared);
        }

        @Override
        public void removeRules(IpFamily family) throws IOException {
            proxier.removeRules(family);
        }
    }
}

package io.nodeplane.daemon;

import io.nodeplane.agent.PodAgent;
import io.nodeplane.agent.ProviderFactory;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.credential.NodeCredentials;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.provider.ProviderJar;
import io.nodeplane.agent.task.Job;
import io.nodeplane.core.status.StatusReader;
import io.nodeplane.core.task.Tasks;
import io.nodeplane.cri.CriProvider;
import io.nodeplane.daemon.config.AgentOptions;
import io.nodeplane.daemon.config.ConfigException;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.KubeletOptions;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.HostSetup;
import io.nodeplane.daemon.host.Privileges;
import io.nodeplane.daemon.jvm.RuntimeMetrics;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ClientConfig;
import io.nodeplane.simulated.SimulatedProvider;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent and the proxy in one process. The proxy alone loads none of the agent's classes. */
final class NodeDaemon {
    private static final Logger log = LoggerFactory.getLogger(NodeDaemon.class);

    /** How long one half runs alone before the process ends, so that its restart tries the other again. */
    private static final Duration ALONE = Duration.ofMinutes(5);

    private final PrometheusRegistry registry = new PrometheusRegistry();
    private final ApiClients clients = new ApiClients(registry);
    private final AgentSettings agentSettings;
    private final Optional<NodeCredentials> login;
    private final Optional<ApiClient> api;
    private final Optional<ApiClient> bootstrapApi;
    private final Tasks.Task proxy;
    private final boolean proxyNeedsNodeLogin;

    /** Whether the proxy serves the pods of a kubelet too, and needs nothing of the agent. */
    private final boolean proxyStandsAlone;

    private final PodAgent agent;

    /** Validates the input of both the agent and the proxy, before anything runs. */
    NodeDaemon(Configuration configuration, Settings settings, Consumer<Runnable> atExit)
            throws IOException, InterruptedException {
        AgentOptions options = configuration.agentOptions();
        agentSettings = agentSettings(configuration, settings);
        if (!options.withoutProxy) {
            Privileges.requireNetAdmin("run as root, or in a privileged container, or add --without-proxy");
        }
        ClientConfig given = ClientConfig.of(configuration.nodeKubeconfig(), settings.master());
        login = KubeletOptions.credentials(configuration, given, agentSettings);
        api = apiFor(login.map(NodeCredentials::login));
        bootstrapApi = apiFor(login.flatMap(NodeCredentials::bootstrap));

        Optional<ClientConfig> proxysOwn = configuration
                .proxyKubeconfig()
                .map(file -> ClientConfig.of(Optional.of(file), settings.master()))
                .or(() -> Optional.of(given).filter(pods -> pods.isInCluster() && login.isPresent()));
        Optional<ClientConfig> proxyLogin = proxysOwn.or(() -> login.map(NodeCredentials::login));
        proxyNeedsNodeLogin = login.isPresent()
                && proxysOwn.isEmpty()
                && login.get().login().certificate().isPresent()
                && settings.servicesDir().isEmpty();
        proxyStandsAlone =
                !agentSettings.provider().replacesTheKubelet() && !options.withoutProxy && !proxyNeedsNodeLogin;
        if (options.withoutProxy) {
            proxy = () -> withoutProxy("As --without-proxy asks, no proxy runs");
        } else if (proxyLogin.isEmpty() && settings.servicesDir().isEmpty()) {
            proxy = () ->
                    withoutProxy("With no --kubeconfig and no --services-dir, only static pods run, and no proxy");
        } else {
            proxy = proxy(configuration, settings, proxyLogin.orElse(given), atExit);
        }
        agent = agent(agentSettings, api, registry);
    }

    /** Prints a line for each check of the provider's contract, and throws if one fails. It needs no cluster. */
    static void checkProvider(Configuration configuration, Settings settings) throws IOException, InterruptedException {
        PodAgent agent = agent(agentSettings(configuration, settings), Optional.empty(), new PrometheusRegistry());
        if (!agent.checkProvider(Path.of(configuration.agentOptions().checkProvider), System.out::println)) {
            throw new IOException("the pod provider does not keep its contract");
        }
    }

    /** A proxy that fails leaves its rules in place, and the pods are still looked after. */
    void run() throws IOException, InterruptedException {
        try {
            agent.start();
        } catch (IOException e) {
            if (!proxyStandsAlone) {
                throw e;
            }
            log.error(
                    "The agent cannot start. The proxy runs for {} minutes, and then exits for a restart: {}",
                    ALONE.toMinutes(),
                    e.getMessage());
            var _ = Job.within(ALONE, proxy::run);
            throw e;
        }
        CountDownLatch loggedIn = new CountDownLatch(1);
        if (login.isPresent()) {
            login.get().keepValid(agentSettings, api.orElseThrow(), bootstrapApi, registry, () -> {
                agent.connect();
                loggedIn.countDown();
            });
        }
        if (proxyNeedsNodeLogin) {
            loggedIn.await();
        }
        try {
            proxy.run();
        } catch (ConfigException edited) {
            throw edited;
        } catch (IOException | RuntimeException e) {
            log.error(
                    "The proxy has failed. The agent runs on for {} minutes, and then exits for a restart",
                    ALONE.toMinutes(),
                    e);
            Thread.sleep(ALONE);
            throw e;
        }
    }

    /**
     * The proxy's task. On a host that cannot run the proxy, the agent still runs, as it may host the control plane.
     */
    private Tasks.Task proxy(
            Configuration configuration, Settings settings, ClientConfig who, Consumer<Runnable> atExit)
            throws IOException {
        try {
            ProxyDaemon daemon = new ProxyDaemon(
                    configuration,
                    settings,
                    clients,
                    who,
                    agentSettings.provider().replacesTheKubelet(),
                    registry);
            return () -> daemon.run(atExit, () -> new StatusReader.AgentTroubles(agent.problems(), agent.stuckPods()));
        } catch (HostSetup.Unfit e) {
            return () -> {
                throw e;
            };
        }
    }

    private void withoutProxy(String reason) throws InterruptedException {
        RuntimeMetrics.register(registry, Main.version());
        log.info(reason);
        Thread.currentThread().join();
    }

    private static AgentSettings agentSettings(Configuration configuration, Settings settings) throws IOException {
        return AgentSettings.read(
                KubeletOptions.of(configuration, settings.proxy().nodeName()), log::warn);
    }

    private static PodAgent agent(AgentSettings settings, Optional<ApiClient> api, PrometheusRegistry registry)
            throws IOException, InterruptedException {
        AgentSettings.Provider chosen = settings.provider();
        ProviderFactory providers = switch (chosen.name()) {
            case AgentSettings.Provider.CRI -> CriProvider::new;
            case AgentSettings.Provider.SIMULATED -> {
                ScheduledExecutorService timer = SimulatedProvider.newTimer();
                yield (shared, _) -> new SimulatedProvider(timer, shared.clock());
            }
            default -> (_, _) -> ProviderJar.load(chosen.jar().orElseThrow(), chosen.name());
        };
        String version = RuntimeMetrics.kubernetesVersion(Main.version());
        return new PodAgent(settings, providers, api, version, registry, InstantSource.system());
    }

    private Optional<ApiClient> apiFor(Optional<ClientConfig> who) throws IOException {
        return who.isEmpty() ? Optional.empty() : Optional.of(clients.create(who.get(), Json.MAPPER));
    }
}

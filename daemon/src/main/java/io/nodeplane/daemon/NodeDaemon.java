package io.nodeplane.daemon;

import io.nodeplane.agent.PodAgent;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.credential.NodeCredentials;
import io.nodeplane.agent.json.Json;
import io.nodeplane.core.task.Tasks;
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
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent and the proxy in one process. This is the only way into the agent's classes. */
final class NodeDaemon {
    private static final Logger log = LoggerFactory.getLogger(NodeDaemon.class);

    /** The kubelet whose behaviour the agent has. Tools compare it with the control plane's version. */
    private static final String KUBELET_VERSION = "v1.34.0";

    /** How long the agent runs alone before the process ends, so that its restart tries the proxy again. */
    private static final Duration WITHOUT_PROXY = Duration.ofMinutes(5);

    private final PrometheusRegistry registry = new PrometheusRegistry();
    private final ApiClients clients = new ApiClients(registry);
    private final AgentSettings agentSettings;
    private final Optional<NodeCredentials> login;
    private final Optional<ApiClient> api;
    private final Optional<ApiClient> bootstrapApi;
    private final Tasks.Task proxy;
    private final boolean proxyNeedsNodeLogin;
    private final PodAgent agent;

    /** Validates the input of both the agent and the proxy, before anything runs. */
    NodeDaemon(Configuration configuration, Settings settings) throws IOException, InterruptedException {
        Privileges.requireNetAdmin();
        AgentOptions options = configuration.agentOptions();
        agentSettings = AgentSettings.read(
                KubeletOptions.of(configuration, settings.proxy().nodeName()), log::warn);
        ClientConfig given = ClientConfig.of(configuration.nodeKubeconfig(), settings.master());
        Optional<Path> bootstrapFile = Configuration.pathOf(options.bootstrapKubeconfig);
        boolean standalone = given.kubeconfig().isEmpty() && given.master().isEmpty() && bootstrapFile.isEmpty();
        login = standalone
                ? Optional.empty()
                : Optional.of(NodeCredentials.choose(given, bootstrapFile, agentSettings.certificates()));
        api = apiFor(login.map(NodeCredentials::login));
        bootstrapApi = apiFor(login.flatMap(NodeCredentials::bootstrap));

        Optional<ClientConfig> proxyLogin = configuration
                .proxyKubeconfig()
                .map(file -> ClientConfig.of(Optional.of(file), settings.master()))
                .or(() -> login.map(NodeCredentials::login));
        proxyNeedsNodeLogin = login.isPresent()
                && configuration.proxyKubeconfig().isEmpty()
                && settings.servicesDir().isEmpty();
        proxy = proxyLogin.isPresent() || settings.servicesDir().isPresent()
                ? proxy(configuration, settings, proxyLogin.orElse(given))
                : this::withoutProxy;
        agent = new PodAgent(
                agentSettings,
                api,
                KUBELET_VERSION + "+nodeplane." + Main.version().substring(1),
                registry,
                InstantSource.system());
    }

    /** A proxy that fails leaves its rules in place, and the pods are still looked after. */
    void run() throws IOException, InterruptedException {
        agent.start();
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
                    WITHOUT_PROXY.toMinutes(),
                    e);
            Thread.sleep(WITHOUT_PROXY);
            throw e;
        }
    }

    /**
     * The proxy's task. On a host that cannot run the proxy, the agent still runs, as it may host the control plane.
     */
    private Tasks.Task proxy(Configuration configuration, Settings settings, ClientConfig who) throws IOException {
        try {
            return new ProxyDaemon(configuration, settings, clients, who, registry)::run;
        } catch (HostSetup.Unfit e) {
            return () -> {
                throw e;
            };
        }
    }

    private void withoutProxy() throws InterruptedException {
        RuntimeMetrics.register(registry);
        log.info("With no --kubeconfig and no --services-dir, only static pods run, and no proxy");
        Thread.currentThread().join();
    }

    private Optional<ApiClient> apiFor(Optional<ClientConfig> who) throws IOException {
        return who.isEmpty() ? Optional.empty() : Optional.of(clients.create(who.get(), Json.MAPPER));
    }
}

package io.nodeplane.daemon.training;

import io.nodeplane.core.event.ProxyEventRecorder;
import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.health.HealthRoutes;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.lock.ProxyPort;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.source.ApiSource;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.sync.EventQueue;
import io.nodeplane.core.sync.FamilySync;
import io.nodeplane.core.sync.SyncContext;
import io.nodeplane.core.sync.SyncEngine;
import io.nodeplane.core.sync.SyncMetrics;
import io.nodeplane.core.task.Tasks;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Flags;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.host.Modes;
import io.nodeplane.daemon.jvm.CpuClock;
import io.nodeplane.daemon.jvm.HeapTrimmer;
import io.nodeplane.daemon.jvm.RuntimeMetrics;
import io.nodeplane.daemon.log.Logging;
import io.nodeplane.http.HttpLimits;
import io.nodeplane.http.HttpServer;
import io.nodeplane.iptables.driver.Command;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.DryRunTools;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.iptables.mode.DryRunKernel;
import io.nodeplane.iptables.mode.IptablesBackend;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ClientConfig;
import io.nodeplane.kube.client.RequestLog;
import io.nodeplane.kube.event.EventWriter;
import io.nodeplane.kube.event.Reporter;
import io.nodeplane.nftables.mode.NftablesMode;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.json.JsonMapper;

/** Goes through the proxy's real code with a made-up Service. It talks only to itself, on loopback, and writes no rule. */
final class ProxyTraining {
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final PrometheusRegistry registry = new PrometheusRegistry();
    private final Tasks tasks = new Tasks();

    private ProxyTraining() {}

    static void main() throws IOException, InterruptedException {
        Path folder = Files.createTempDirectory("nodeplane");
        Process server = new ProcessBuilder(
                        // An emulated JVM can start only the machine's own programs.
                        System.getProperty("standIn.java.home", System.getProperty("java.home")) + "/bin/java",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        Path.of(System.getProperty("java.class.path"))
                                .resolveSibling("nodeplane-agent.classpath.jar")
                                .toString(),
                        "io.nodeplane.daemon.training.StandInServer",
                        folder.toString())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try {
            Files.writeString(folder.resolve("token"), "a");
            Path kubeconfig = Files.writeString(folder.resolve("kubeconfig"), """
            current-context: a
            contexts: [{name: a, context: {cluster: a, user: a}}]
            clusters: [{name: a, cluster: {server: "https://127.0.0.1:%s", certificate-authority: ca.crt}}]
            users: [{name: a, user: {tokenFile: token}}]
            """.formatted(
                            server.inputReader().readLine()));
            Path config = Files.writeString(folder.resolve("config"), """
                    {apiVersion: kubeproxy.config.k8s.io/v1alpha1, kind: KubeProxyConfiguration, clusterCIDR: 10.1.0.0/16, clientConnection: {kubeconfig: "%s"}}
                    """.formatted(kubeconfig));
            Configuration configuration = new Configuration(Flags.parse("--config=" + config, "--hostname-override=a"));
            Logging.configure(false, 0);
            new ProxyTraining().run(Settings.of(configuration));
        } finally {
            server.getOutputStream().close();
            try (Stream<Path> files = Files.list(folder)) {
                for (Path file : files.toList()) {
                    Files.delete(file);
                }
            }
            Files.delete(folder);
        }
    }

    private void run(Settings settings) throws IOException, InterruptedException {
        RuntimeMetrics.register(registry, "v0");
        ProxyHealth health = new ProxyHealth(Set.of(IpFamily.IPV4), settings.syncPeriod(), System::nanoTime);
        SyncMetrics metrics = new SyncMetrics(registry);
        EventQueue queue = new EventQueue(health, metrics);
        Semaphore deliveries = new Semaphore(0);
        ClientConfig config = ClientConfig.of(settings.kubeconfig(), Optional.empty());
        try (ApiClient client = new ApiClient(config, "a", JsonMapper.shared(), new RequestLog(registry))) {
            EventWriter writer = new EventWriter(client, Reporter.KUBE_PROXY, "a", 0, 1);
            writer.start();
            ProxyEvents events = new ProxyEventRecorder("a", writer);
            events.nodeNormal("Starting", "", "");
            tasks.start(
                    "source",
                    () -> new ApiSource(client, "a", false, registry).run(queue.andThen(_ -> deliveries.release())));
            touchTheHost(settings);
            // Three objects, each listed and changed, and the end of the lists.
            if (!deliveries.tryAcquire(7, PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
                throw new IOException("the stand-in API server's objects did not arrive");
            }
            sync(settings, queue, SyncContext.real(health, metrics, events, settings.syncPeriod(), CpuClock::nanos));
        }
        serveAProbe(health);
        LoggerFactory.getLogger(ProxyTraining.class)
                .info("Trained in {} ns and {} bytes", CpuClock.nanos(), HeapTrimmer.allocated());
    }

    private void sync(Settings settings, EventQueue queue, SyncContext context) throws IOException {
        Driver driver = new Driver(
                new DryRunTools(IpFamily.IPV4, Flavor.NFT, OutputStream.nullOutputStream()),
                new IptablesMetrics(registry));
        Dataplane dataplane = IptablesBackend.dataplane(driver, new DryRunKernel());
        FamilySync family = new FamilySync(IpFamily.IPV4, dataplane, List.of(), List.of(), context);
        FamilySync overNetlink = new FamilySync(
                IpFamily.IPV4, NftablesMode.dryRun(IpFamily.IPV4, context.events()), List.of(), List.of(), context);
        new SyncEngine(settings.proxy(), List.of(family, overNetlink), Set::of, context).syncProxyRules(queue.drain());
        dataplane.drift().audit().read().drift();
    }

    private void serveAProbe(ProxyHealth health) throws IOException {
        // The server stays up, because a start never needs the classes that shut it down.
        HttpServer.Listener port = new HttpServer(HttpLimits.forThisProcess())
                .listen(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                        new HealthRoutes(health, registry).handler());
        if (ProxyPort.HEALTH.holderOf(port.address()) == ProxyPort.Holder.OTHER_PROGRAM) {
            throw new IOException("the health port gave a wrong answer");
        }
    }

    /** Starts a program, and asks a question that needs no privilege. */
    private static void touchTheHost(Settings settings) throws IOException {
        Command.find("true")
                .orElseThrow(() -> new IOException("there is no program true on PATH"))
                .run(List.of());
        IpvsKernel.real().link().exists();
        var _ = new Modes(settings).chosen();
    }
}

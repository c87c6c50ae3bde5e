package io.nodeplane.daemon;

import io.fabric8.kubernetes.api.model.WatchEvent;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.nodeplane.core.cluster.ClusterEvent;
import io.nodeplane.core.event.EventRecorder;
import io.nodeplane.core.event.Events;
import io.nodeplane.core.health.ProxyHealth;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.source.ApiObject;
import io.nodeplane.core.source.InformerHandler;
import io.nodeplane.core.source.ServiceObject;
import io.nodeplane.core.source.SlimSerialization;
import io.nodeplane.core.sync.Backend;
import io.nodeplane.core.sync.FamilySync;
import io.nodeplane.core.sync.Inbox;
import io.nodeplane.core.sync.SyncContext;
import io.nodeplane.core.sync.SyncEngine;
import io.nodeplane.core.sync.SyncMetrics;
import io.nodeplane.daemon.api.ApiClients;
import io.nodeplane.daemon.api.Login;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Flags;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.daemon.log.Logging;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.DryRun;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.iptables.mode.DryRunKernel;
import io.nodeplane.iptables.mode.IptablesBackend;
import io.prometheus.metrics.instrumentation.jvm.JvmMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.LoggerFactory;

/**
 * Runs at build time, to show the JVM which classes a start needs so that it can cache them.
 *
 * <p>It goes through the real code with a made-up Service, but opens no socket and writes no rule.
 */
final class Rehearsal {
    private static final List<String> WATCH_EVENTS = List.of("""
            {"type": "ADDED", "object": {"kind": "Service", "metadata": {"name": "a", "creationTimestamp": "2026-01-01T00:00:00Z"},
              "spec": {"type": "NodePort", "clusterIP": "10.0.0.1", "ports": [{"port": 80, "nodePort": 30080}]}}}
            """, """
            {"type": "ADDED", "object": {"kind": "EndpointSlice", "addressType": "IPv4", "ports": [{"port": 80}],
              "metadata": {"name": "a", "labels": {"kubernetes.io/service-name": "a"}},
              "endpoints": [{"addresses": ["10.1.0.1"], "conditions": {}}, {"addresses": ["10.1.0.2"], "nodeName": "b"}]}}
            """, """
            {"type": "ADDED", "object": {"kind": "Node", "metadata": {"name": "a"}, "status": {"addresses": []}}}
            """);

    private Rehearsal() {}

    static void main() throws IOException {
        Path file = Files.createTempFile("nodeplane", ".yaml");
        Files.writeString(file, new Configuration(Flags.parse()).toYaml());
        Settings settings = Settings.of(new Configuration(Flags.parse("--config=" + file)));
        Files.delete(file);
        Logging.configure(false, 0);

        PrometheusRegistry registry = new PrometheusRegistry();
        JvmMetrics.builder().register(registry);
        try (KubernetesClient client = new ApiClients("", registry)
                .createForProxy(Login.of(Optional.empty(), Optional.of(URI.create("https://localhost"))))) {
            client.resources(ServiceObject.class)
                    .inAnyNamespace()
                    .runnableInformer(0)
                    .close();
        }
        ProxyHealth health = new ProxyHealth(Set.of(IpFamily.IPV4), settings.syncPeriod(), System::nanoTime);
        SyncMetrics metrics = new SyncMetrics(registry);
        Inbox inbox = new Inbox(health, metrics);
        for (String json : WATCH_EVENTS) {
            Object object =
                    new SlimSerialization().unmarshal(json, WatchEvent.class).getObject();
            new InformerHandler(inbox).onAdd((ApiObject) object);
        }
        inbox.accept(List.of(new ClusterEvent.Listed()));

        Backend backend = new IptablesBackend(
                new Driver(
                        new DryRun(IpFamily.IPV4, Flavor.NFT, OutputStream.nullOutputStream()),
                        new IptablesMetrics(registry)),
                new DryRunKernel());
        Events events = new EventRecorder("a", _ -> {});
        events.nodeNormal("Starting", "", "");
        SyncContext context = SyncContext.real(health, metrics, events, settings.syncPeriod());
        FamilySync family = new FamilySync(IpFamily.IPV4, backend, List.of(), context);
        new SyncEngine(settings.proxy(), List.of(family), Set::of, context).syncProxyRules(inbox.drain());
        LoggerFactory.getLogger(Rehearsal.class)
                .info("Rehearsed with {} metrics", registry.scrape().size());
    }
}

package io.nodeplane.it;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Cluster;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.KernelState;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.RepairDeadline;
import io.nodeplane.lab.StatusPorts;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestWatcher;

/** Gives a test class a network and a cluster of its own, on the run's one control plane, and runs a proxy on the node. */
final class Lab implements BeforeAllCallback, AfterAllCallback, TestWatcher {
    static final Duration PATIENCE =
            Duration.ofSeconds(Long.parseLong(System.getenv().getOrDefault("LAB_PATIENCE", "30")));

    private static final Duration MARKER_PATIENCE = Duration.ofMillis(200);

    /** Over veth an IPv6 reject arrives while connect() still holds the socket, and then only the second SYN's counts. */
    private static final Duration TWO_SYNS = Duration.ofMillis(2500);

    final Variant variant = Variant.fromEnvironment();
    ControlPlane plane;
    Network net;
    Cluster cluster;
    Daemon proxy;

    @Override
    public void beforeAll(ExtensionContext context) {
        if (isNested(context)) {
            return;
        }
        Awaitility.setDefaultTimeout(PATIENCE);
        Awaitility.setDefaultPollDelay(Duration.ZERO);
        Awaitility.setDefaultPollInterval(Duration.ofMillis(50));
        Awaitility.pollInSameThread();
        plane = context.getRoot()
                .getStore(ExtensionContext.Namespace.GLOBAL)
                .getOrComputeIfAbsent(ControlPlane.class, _ -> ControlPlane.attachOrStart(), ControlPlane.class);
        net = new Network();
        cluster = new Cluster(plane, net.node);
    }

    @Override
    public void afterAll(ExtensionContext context) {
        if (isNested(context)) {
            return;
        }
        stopProxy();
        // A network that stayed would keep its addresses, and fail every class after this one.
        try {
            cluster.close();
        } finally {
            net.close();
        }
    }

    @Override
    public void testSuccessful(ExtensionContext context) {
        System.out.println("ok      " + nameOf(context));
    }

    @Override
    public void testDisabled(ExtensionContext context, Optional<String> reason) {
        System.out.println("SKIPPED " + nameOf(context) + ": " + reason.orElse(""));
    }

    @Override
    public void testFailed(ExtensionContext context, Throwable cause) {
        System.out.println("FAILED  " + nameOf(context) + ": " + cause.getMessage());
        if (proxy != null) {
            System.out.println("The end of the proxy's log:\n" + proxy.endOfLog(25));
        }
    }

    /** A nested class shares the lab of the class around it. */
    private static boolean isNested(ExtensionContext context) {
        return context.getRequiredTestClass().isMemberClass();
    }

    private static String nameOf(ExtensionContext context) {
        String arguments = context.getDisplayName().startsWith("[")
                ? " " + context.getDisplayName().lines().findFirst().orElse("")
                : "";
        return context.getRequiredTestClass().getName().replaceFirst(".*\\.", "") + "."
                + context.getRequiredTestMethod().getName() + arguments;
    }

    /** Replaces the node's proxy, and returns once the new one has ended its first sync. */
    void startProxy(String... flags) {
        startProxy(variant, flags);
    }

    void startProxy(Variant which, String... flags) {
        start(which.command(withKubeconfig(flags)));
    }

    void startProxy(RestoreSpy spy, String... flags) {
        start(spy.watching(variant.command(withKubeconfig(flags))));
    }

    private void start(List<String> command) {
        launch(command);
        awaitMarker();
        awaitMarker(); // The first can answer in the middle of the first sync, and before any watch is open.
    }

    /** Replaces the node's proxy and waits until it is ready. Unlike {@link #startProxy}, it adds no Service. */
    void restartProxy() {
        launch(variant.command(withKubeconfig()));
        awaitReady();
    }

    /** Replaces the node's proxy with one that reads the folder, and waits until it is ready. */
    void startOnFiles(Path folder, String... flags) {
        launch(variant.command(Stream.concat(Stream.of("--services-dir=" + folder), Stream.of(flags))
                .toList()));
        awaitReady();
    }

    /** Replaces the node's proxy without waiting for it. */
    void launch(List<String> command) {
        stopProxy();
        proxy = net.node.namespace().start(command);
    }

    List<String> withKubeconfig(String... flags) {
        Stream<String> usual = Stream.of(
                "--kubeconfig=" + plane.proxyKubeconfig(),
                "--iptables-min-sync-period=0",
                "--ipvs-min-sync-period=0",
                "-v=2");
        return Stream.concat(usual, Stream.of(flags)).toList();
    }

    void stopProxy() {
        if (proxy != null) {
            proxy.close();
        }
    }

    /** Ends the proxy with SIGTERM, as the kubelet does. */
    void terminateProxy() {
        var _ = proxy.stop();
    }

    /** Stops the proxy, and runs {@code --cleanup} on the node. */
    void cleanUp(String... flags) {
        stopProxy();
        net.node
                .namespace()
                .attempt(variant.bareCommand(
                        Stream.concat(Stream.of("--cleanup"), Stream.of(flags)).toList()))
                .orThrow();
    }

    /** Returns once the proxy has applied all that was written before: a Service made now answers in both families. */
    void settle() {
        awaitMarker();
        if (variant.upstream() && variant.ipvs()) {
            awaitMarker(); // There the first answers in the middle of a sync that has more to write.
        }
    }

    private void awaitMarker() {
        LabService marker = cluster.service("marker").backedBy(net.remoteA);
        for (boolean v6 : List.of(false, true)) {
            awaitAnswer(marker.clusterIp(v6), net.remoteA);
        }
    }

    /** Waits for one connection from a local pod to reach that pod. */
    void awaitAnswer(Address target, Host pod) {
        Probe probe = new Probe(net.localA, target, MARKER_PATIENCE);
        await("the proxy to catch up")
                .failFast(() -> assertThat(proxy.isAlive()).as(proxy::log).isTrue())
                .until(() -> probe.next().label().equals(pod.name()));
    }

    /** Waits until nodeplane is in no sync. Packets show a change before its sync has made its last write and counted it. */
    void awaitIdle() {
        for (String family : List.of("IPv4", "IPv6")) {
            String gauge = "kubeproxy_sync_proxy_rules_last_%stimestamp_seconds{ip_family=\"" + family + "\"}";
            await("the " + family + " sync to end").until(() -> {
                String page = metrics();
                double began = StatusPorts.sum(page, gauge.formatted("queued_"));
                return began > 0 && StatusPorts.sum(page, gauge.formatted("")) >= began;
            });
        }
    }

    /** Does the damage, and expects a repair that leaves the listing as it was, within the promised time. */
    void expectRepair(Runnable damage, Supplier<List<String>> listing) {
        expectRepair(damage, listing, RepairDeadline.WITH_SLACK);
    }

    void expectRepair(Runnable damage, Supplier<List<String>> listing, Duration allowed) {
        String repairs = "nodeplane_repairs_total";
        awaitIdle();
        List<String> before = listing.get();
        double counted = metric(repairs);
        damage.run();
        Instant deadline = Instant.now().plus(allowed);

        // The counter first, because a listing takes CPU from the repair.
        await("the repair").atMost(allowed).pollInterval(Duration.ofMillis(200)).until(() -> metric(repairs) > counted);
        while (Instant.now().isBefore(deadline)) {
            if (listing.get().equals(before)) {
                return;
            }
            Wait.pause(Duration.ofMillis(200));
        }
        assertThat(listing.get()).isEqualTo(before);
    }

    void awaitReady() {
        await("/readyz")
                .failFast(() -> assertThat(proxy.isAlive()).as(proxy::log).isTrue())
                .until(() -> health("/readyz") == 200);
    }

    /** Waits until the client's connections reach these pods, all of them and no others. */
    void expect(Host client, Address target, Host... pods) {
        String[] names = Stream.of(pods).map(Host::name).toArray(String[]::new);
        Probe probe = new Probe(client, target, Host.PATIENCE);
        await().untilAsserted(() -> {
            assertThat(probe.next().label()).as("%s to %s", client, target).isIn((Object[]) names);
            assertThat(client.survey(target)).as("%s to %s", client, target).containsExactlyInAnyOrder(names);
        });
    }

    void expect(Host client, Address target, Outcome outcome) {
        Probe probe = new Probe(client, target, Host.PATIENCE);
        Duration toFail = outcome.equals(Outcome.REFUSED) ? TWO_SYNS : Host.PATIENCE;
        await().untilAsserted(() -> assertThat(
                        outcome instanceof Outcome.Reached ? probe.next() : client.connect(target, toFail))
                .as("%s to %s", client, target)
                .isEqualTo(outcome));
    }

    /** Waits until the pod answers, and sees the address of {@code source} as its client. */
    void expectSource(Host client, Address target, Host pod, Host source) {
        expect(client, target, new Outcome.Reached(pod.name(), source.address(target.isV6())));
    }

    /** Both families' chains and rules, without counters and remarks, in an order that does not depend on history. */
    List<String> rules() {
        return rulesIn(net.node.namespace());
    }

    /** All that the proxy has written, but for the order of its hooks, which is not its to keep. */
    List<String> kernelState() {
        return new KernelState(net.node.namespace(), variant).all();
    }

    /** The servers, the sets, the dummy link and any parked addresses, as the independent tools print them. */
    List<String> ipvsState() {
        return new KernelState(net.node.namespace(), variant).ipvs();
    }

    List<String> rulesIn(Namespace namespace) {
        return new KernelState(namespace, variant).rules();
    }

    String iptables(String... arguments) {
        return net.node
                .namespace()
                .run(Stream.concat(Stream.of("iptables-" + variant.tools(), "-w"), Stream.of(arguments))
                        .toArray(String[]::new));
    }

    int health(String path) {
        return new StatusPorts(net.node).health(path);
    }

    String metrics() {
        return new StatusPorts(net.node).metrics().body();
    }

    /** The sum of the samples whose name and labels start with the prefix. */
    double metric(String prefix) {
        return StatusPorts.sum(metrics(), prefix);
    }

    void expectMetric(String prefix, double value) {
        await().untilAsserted(() -> assertThat(metric(prefix)).as(prefix).isEqualTo(value));
    }

    /** Waits until the proxy has logged each of these. */
    void expectLog(String... texts) {
        await().untilAsserted(() -> assertThat(proxy.log()).contains(texts));
    }

    /** The Events about an object, as "type reason: note". */
    List<String> eventsAbout(String name) {
        return cluster.api().events().v1().events().inNamespace(LabService.NAMESPACE).list().getItems().stream()
                .filter(event -> event.getRegarding().getName().equals(name)
                        && event.getReportingController().equals("kube-proxy"))
                .map(event ->
                        event.getType() + " " + event.getReason() + ": " + requireNonNullElse(event.getNote(), ""))
                .toList();
    }
}

package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.it.upgrade.Build;
import io.nodeplane.lab.Address;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Wait;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A rolling update with a surge: the new process starts while the old one still runs. It prints what it measures. */
class SurgeIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final Duration PROBE_PERIOD = Duration.ofMillis(10);
    private static final Duration CHANGE_PERIOD = Duration.ofMillis(100);

    /** The promise is one second. The rest is slack for a busy machine. */
    private static final Duration LONGEST_DELAY = Duration.ofSeconds(3);

    private static final int HEALTH_CHECK_PORT = 32_123;
    private static final String BALANCED = """
    {kind: Service, metadata: {name: balanced}, spec: {type: LoadBalancer, clusterIP: 10.96.99.1, externalTrafficPolicy: Local,
      healthCheckNodePort: %d, ports: [{port: 80, nodePort: 32124}]}}
    ---
    {kind: Endpoints, metadata: {name: balanced}, subsets: [{ports: [{port: 80}], addresses: [{ip: 10.244.1.99, nodeName: %s}]}]}
    """.formatted(HEALTH_CHECK_PORT, Network.NODE_NAME);

    private final Network net = lab.net;

    @Test
    @Tag("any-mode")
    void noProbeFailsAndNoChangeWaitsAmongSomeServices() {
        upgradeAmong(System.getenv("LAB_GUEST") == null ? 600 : 100);
    }

    @Test
    @Tag("scale")
    void norAmongFiveThousand() {
        upgradeAmong(5000);
    }

    @Test
    void aNewVersionThatCannotStartIsNeverReadyAndLeavesTheOldOneServing() {
        lab.startProxy();
        Path ready = Scratch.folder("ready").resolve("ready");
        List<String> refused = List.of("--kubeconfig=" + lab.plane.kubeconfig("token: wrong"), "--ready-file=" + ready);
        try (Daemon next = net.node.namespace().start(lab.variant.command(refused))) {
            await().untilAsserted(() -> assertThat(next.log()).contains("401", "writing nothing"));
            lab.settle();
            assertThat(ready).doesNotExist();
            assertThat(IntStream.range(0, 20).map(_ -> lab.health("/readyz"))).containsOnly(200);
        }
    }

    @Test
    void oneThatWouldWaitForPodRangesIsNeverReadyEither() {
        lab.startProxy();
        Path ready = Scratch.folder("ready").resolve("ready");
        try (Daemon next = net.node
                .namespace()
                .start(lab.variant.command(lab.withKubeconfig(
                        "--detect-local-mode=NodeCIDR",
                        "--hostname-override=rangeless",
                        "--bind-address-hard-fail",
                        "--ready-file=" + ready)))) {
            await().untilAsserted(() -> assertThat(next.log()).contains("writing nothing", "no Node named rangeless"));
            await().during(Duration.ofSeconds(4)).until(() -> next.isAlive() && !Files.exists(ready));
        }
    }

    @Test
    void aServiceThatIsSetAsideStaysSoAndAHealthPortThatGoesIsClosed() {
        Path folder = Scratch.folder("services");
        String endpoints = IntStream.range(0, 8001)
                .mapToObj(i -> "{ip: 10.128.%d.%d}".formatted(i / 250, 1 + i % 250))
                .collect(joining(", "));
        Scratch.write(folder.resolve("huge.yaml"), """
    {kind: Service, metadata: {name: huge}, spec: {clusterIP: 10.96.99.2, sessionAffinity: ClientIP, ports: [{port: 80}]}}
    ---
    {kind: Endpoints, metadata: {name: huge}, subsets: [{ports: [{port: 80}], addresses: [%s]}]}
    """.formatted(endpoints));
        Scratch.write(folder.resolve("balanced.yaml"), BALANCED);
        lab.startOnFiles(folder);
        Path ready = Scratch.folder("ready").resolve("ready");
        try (Daemon old = lab.proxy) {
            lab.proxy = net.node
                    .namespace()
                    .start(lab.variant.command(List.of("--services-dir=" + folder, "--ready-file=" + ready)));
            await().untilAsserted(() -> assertThat(ready).as(lab.proxy::log).exists());
            Scratch.write(folder.resolve("balanced.yaml"), ManyServices.manifest(0, 80));
            old.stop();
        }

        lab.expectMetric("nodeplane_services_set_aside", 1);
        await().until(() -> net.outsider
                .connect(Address.tcp(net.node.v4(), HEALTH_CHECK_PORT))
                .equals(Outcome.REFUSED));
    }

    @Test
    void besideKubeProxyItIsReadySoThatTheRolloutEndsThatOne() {
        lab.startProxy(lab.variant.asUpstream());
        assertTakesOverWhenReady();
    }

    @ParameterizedTest
    @MethodSource(Build.RELEASES)
    @Tag("upgrade")
    void besideAReleaseToo(Build release) {
        lab.startProxy(lab.variant.launchedBy(release.launcher()));
        assertTakesOverWhenReady();
    }

    private void assertTakesOverWhenReady() {
        Path ready = Scratch.folder("ready").resolve("ready");
        Daemon old = lab.proxy;
        lab.proxy = net.node.namespace().start(lab.variant.command(lab.withKubeconfig("--ready-file=" + ready)));
        try (old) {
            await().untilAsserted(() -> assertThat(ready).as(lab.proxy::log).exists());
            old.stop();
        }
        lab.awaitReady();
        lab.settle();
    }

    private void upgradeAmong(int count) {
        try (ManyServices services = new ManyServices(net, count)) {
            Scratch.write(services.folder().resolve("balanced.yaml"), BALANCED);
            Path ready = Scratch.folder("ready").resolve("ready");
            List<String> flags = List.of(
                    "--services-dir=" + services.folder(), "--iptables-min-sync-period=0", "--ipvs-min-sync-period=0");
            lab.launch(lab.variant.command(flags));
            await().atMost(Duration.ofMinutes(3)).until(() -> lab.health("/readyz") == 200);
            Daemon old = lab.proxy;
            List<String> failedProbes = new CopyOnWriteArrayList<>();
            List<Duration> delays = new CopyOnWriteArrayList<>();
            AtomicInteger probes = new AtomicInteger();
            try (old;
                    ScheduledExecutorService clients = Executors.newScheduledThreadPool(2)) {
                var probing = clients.scheduleAtFixedRate(
                        () -> probe(probes.incrementAndGet()).ifPresent(failedProbes::add),
                        0,
                        PROBE_PERIOD.toMillis(),
                        TimeUnit.MILLISECONDS);
                var changing = clients.scheduleWithFixedDelay(
                        () -> delays.add(addAService(services, count + delays.size())),
                        0,
                        CHANGE_PERIOD.toMillis(),
                        TimeUnit.MILLISECONDS);

                lab.proxy = net.node
                        .namespace()
                        .start(lab.variant.command(Stream.concat(flags.stream(), Stream.of("--ready-file=" + ready))
                                .toList()));
                await().atMost(Duration.ofMinutes(3))
                        .untilAsserted(
                                () -> assertThat(ready).as(lab.proxy::log).exists());
                Wait.pause(Duration.ofSeconds(3));
                int before = delays.size();
                assertThat(old.stop()).isZero();
                Wait.pause(Duration.ofSeconds(8)); // For the audit that follows the takeover.

                assertThat(List.of(probing, changing)).noneMatch(Future::isDone);
                System.out.printf(
                        "%s, %d Services: %d of %d probes failed; the slowest change took %d ms before the takeover and %d ms from then on%n",
                        lab.variant,
                        count,
                        failedProbes.size(),
                        probes.get(),
                        Collections.max(List.copyOf(delays).subList(0, before)).toMillis(),
                        Collections.max(List.copyOf(delays).subList(before, delays.size() - 1))
                                .toMillis());
            }
            assertThat(failedProbes).isEmpty();
            assertThat(old.log()).doesNotContain("bridge");
            assertThat(Collections.max(delays)).as(lab.proxy::log).isLessThan(LONGEST_DELAY);
            services.assertASampleAnswers();
            List<String> handedOver = lab.kernelState();
            lab.cleanUp();
            lab.launch(lab.variant.command(flags));
            await().atMost(Duration.ofMinutes(3)).until(() -> lab.health("/readyz") == 200);
            assertThat(lab.kernelState()).as("the rules of a cold start").isEqualTo(handedOver);
            lab.cleanUp();
        }
    }

    /** What a load balancer asks, of each port in turn. Empty if all is well. */
    private Optional<String> probe(int number) {
        Host.Page page = net.outsider.get(net.node.v4(), number % 2 == 0 ? 10_256 : HEALTH_CHECK_PORT, "/healthz");
        return Optional.of(page.toString()).filter(_ -> page.status() != 200);
    }

    /** Returns how long it took to answer. */
    private Duration addAService(ManyServices services, int number) {
        Scratch.write(
                services.folder().resolve("added-" + number + ".yaml"),
                ManyServices.manifest(number, ManyServices.POD_PORT));
        long start = System.nanoTime();
        await().pollInterval(Duration.ofMillis(5))
                .until(() -> net.localA.connect(ManyServices.clusterIp(number), Duration.ofMillis(20))
                        instanceof Outcome.Reached);
        return Duration.ofNanos(System.nanoTime() - start);
    }
}

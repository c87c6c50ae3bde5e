package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Wait;
import java.io.IOException;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The proxy's HTTP ports, when there are many of them or many clients. */
class ManyPortsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final int FIRST_PORT = 20_000;

    /** The JVM and the API client start and end a few threads and descriptors of their own. */
    private static final int NOISE = 12;

    private final Network net = lab.net;
    private final List<Socket> clients = new ArrayList<>();

    @AfterEach
    void closeClients() throws IOException {
        for (Socket client : clients) {
            client.close();
        }
    }

    @Test
    @Tag("daemon")
    void aHealthCheckPortCostsOneDescriptorAndNoThread() {
        start(proxyFor(200, "Cluster"));
        ProcessUsage without = ProcessUsage.of(lab.proxy);

        start(Cgroup.withTasks(512).around(proxyFor(200, "Local")));
        expectAnswers(200);

        await().untilAsserted(() -> {
            ProcessUsage with = ProcessUsage.of(lab.proxy);
            assertThat(with.threads()).isLessThan(without.threads() + NOISE);
            assertThat(with.descriptors() - without.descriptors()).isBetween(200L - NOISE, 200L + NOISE);
        });
    }

    @Test
    @Tag("daemon")
    void silentClientsShutNobodyOut() throws IOException {
        start(proxyFor(1, "Local"));
        expectAnswers(1);

        for (int port : List.of(10256, 10249, FIRST_PORT)) {
            Socket oldest = connect(port);
            for (int i = 1; i < 1100; i++) {
                connect(port);
            }

            assertThat(lab.health("/livez")).isEqualTo(200);
            assertThat(lab.metrics()).contains("kubeproxy_");
            assertThat(check(0)).isEqualTo(200);
            oldest.setSoTimeout(5000);
            assertThat(oldest.getInputStream().read()).isEqualTo(-1);
        }
    }

    @Test
    @Tag("daemon")
    void portsAndClientsLeaveDescriptorsForTheSync() throws IOException {
        Path folder = services(600, "Local");
        start(Stream.concat(
                        Stream.of("prlimit", "--nofile=512"),
                        lab.variant.command(List.of("--services-dir=" + folder)).stream())
                .toList());
        lab.expectLog("raise the limit on open files");
        for (int i = 0; i < 600; i++) {
            connect(10256);
        }

        Address late = Address.tcp("10.96.200.1", 80);
        Scratch.write(
                folder.resolve("late.yaml"),
                FileService.plain("late", late).backedBy(net.remoteA).text());

        lab.awaitAnswer(late, net.remoteA);
        assertThat(lab.health("/livez")).isEqualTo(200);
        assertThat(lab.proxy.log()).doesNotContain("Too many open files");
    }

    @Test
    @Tag("daemon")
    void withoutAFreeDescriptorThePortsShedOrWaitAndNeverSpin() throws IOException {
        start(proxyFor(1, "Local"));
        for (int i = 0; i < 100; i++) {
            connect(10256);
        }
        assertThat(lab.health("/livez")).isEqualTo(200);

        limitDescriptors(ProcessUsage.of(lab.proxy).descriptors() - 20);
        for (int i = 0; i < 100; i++) {
            connect(10256);
        }
        assertThat(lab.health("/livez")).isEqualTo(200);

        limitDescriptors(3);
        connect(10256);
        Duration before = ProcessUsage.of(lab.proxy).cpu();
        Wait.pause(Duration.ofSeconds(2));
        assertThat(ProcessUsage.of(lab.proxy).cpu().minus(before)).isLessThan(Duration.ofMillis(700));

        limitDescriptors(1024);
        assertThat(lab.health("/livez")).isEqualTo(200);
        lab.expectLog("Cannot accept a connection");
    }

    @Test
    @Tag("scale")
    @Tag("iptables")
    void threeThousandPortsCostLittleMoreThanTheClusterPolicy() {
        ProcessUsage cluster = settled("Cluster");
        ProcessUsage local = settled("Local");

        expectAnswers(3000);
        assertThat(local.residentMib() - cluster.residentMib()).isLessThanOrEqualTo(20);
        assertThat(local.threads()).isLessThan(cluster.threads() + NOISE);
    }

    private ProcessUsage settled(String policy) {
        lab.cleanUp();
        List<String> command = proxyFor(3000, policy);
        long launched = System.nanoTime();
        start(command);
        await().until(() ->
                policy.equals("Cluster") || ProcessUsage.of(lab.proxy).descriptors() > 3000);
        Duration ready = Duration.ofNanos(System.nanoTime() - launched);
        Wait.pause(Duration.ofSeconds(20)); // For the heap and the C library to give back what the start took.
        ProcessUsage usage = ProcessUsage.of(lab.proxy);
        System.out.printf("3,000 load balancers, %s policy: ready in %d ms; %s%n", policy, ready.toMillis(), usage);
        return usage;
    }

    private void start(List<String> command) {
        lab.launch(command);
        lab.awaitReady();
    }

    private List<String> proxyFor(int count, String policy) {
        return lab.variant.command(List.of("--services-dir=" + services(count, policy)));
    }

    private Path services(int count, String policy) {
        Path folder = Scratch.folder("services");
        Scratch.write(folder.resolve("node.yaml"), "{kind: Node, metadata: {name: " + Network.NODE_NAME + "}}");
        for (int first = 0; first < count; first += 100) {
            Scratch.write(
                    folder.resolve(first + ".yaml"),
                    IntStream.range(first, Math.min(count, first + 100))
                            .mapToObj(number -> loadBalancer(number, policy))
                            .collect(joining()));
        }
        return folder;
    }

    private String loadBalancer(int number, String policy) {
        String host = (1 + number / 250) + "." + (1 + number % 250);
        String spec = "type: LoadBalancer, externalTrafficPolicy: %s, healthCheckNodePort: %d, %s"
                .formatted(policy, FIRST_PORT + number, FileService.specAt(Address.tcp("10.96." + host, 80)));
        return FileService.of("s" + number, "", spec, "{ip: 198.19." + host + "}")
                .backedBy(net.localA)
                .text();
    }

    private void expectAnswers(int ports) {
        for (int number = 0; number < ports; number++) {
            int service = number;
            await().until(() -> check(service) == 200);
        }
    }

    private int check(int number) {
        return net.outsider.get(net.node.v4(), FIRST_PORT + number, "/healthz").status();
    }

    private Socket connect(int port) throws IOException {
        Socket client = net.node.namespace().inside(() -> SocketChannel.open().socket());
        clients.add(client);
        client.connect(Address.tcp("127.0.0.1", port).socketAddress(), 5000);
        return client;
    }

    private void limitDescriptors(long soft) {
        Shell.run("prlimit", "--pid=" + lab.proxy.pid(), "--nofile=" + soft + ":");
    }
}

package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Flow;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Scratch;
import java.io.IOException;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** IPVS mode on files, across restarts and at sizes that would be slow through the API. */
@Tag("ipvs")
@Tag("slow")
class IpvsRestartIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Network net = lab.net;
    private final Path folder = Scratch.folder("services");

    @Test
    @Tag("smoke")
    void aRestartKeepsADrainGoingAndRevivesALiveServerAndTheTimeoutEndsIt() {
        Address web = Address.tcp("10.96.200.1", 80);
        String real = "-a -t 10.96.200.1:80 -r %s:8080 -m -w %d";
        write(web, "[]", net.remoteA);
        lab.startOnFiles(folder);
        try (Flow held = net.localA.open(web)) {
            assertThat(held.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");
            write(web, "[]", net.remoteB);
            lab.expect(net.localA, web, net.remoteB);
            lab.proxy.kill();
            net.node
                    .namespace()
                    .run("ipvsadm", "-e", "-t", "10.96.200.1:80", "-r", net.remoteB.v4() + ":8080", "-m", "-w", "0");

            lab.startOnFiles(folder);
            assertThat(lab.ipvsState())
                    .contains(real.formatted(net.remoteA.v4(), 0), real.formatted(net.remoteB.v4(), 1));
            assertThat(held.ask(Lab.PATIENCE).label()).isEqualTo("remoteA");

            lab.startOnFiles(folder, "--ipvs-drain-timeout=1s");
            await().untilAsserted(
                            () -> assertThat(lab.ipvsState()).doesNotContain(real.formatted(net.remoteA.v4(), 0)));
        }
    }

    @Test
    void aDrainingServerGoesOnceItsLastConnectionHasEnded() throws IOException {
        Address web = Address.tcp("10.96.200.2", 80);
        write(web, "[]", net.remoteA);
        lab.startOnFiles(folder);
        // A reset leaves IPVS after 10 s, whereas an orderly close would stay for two minutes.
        try (Socket held = net.localA
                .namespace()
                .inside(() -> SocketChannel.open(web.socketAddress()).socket())) {
            held.setSoLinger(true, 0);
            write(web, "[]", net.remoteB);
            await().untilAsserted(() -> assertThat(lab.ipvsState())
                    .contains("-a -t 10.96.200.2:80 -r " + net.remoteA.v4() + ":8080 -m -w 0"));
        }

        await().pollInterval(Duration.ofSeconds(1))
                .untilAsserted(() -> assertThat(lab.ipvsState())
                        .noneMatch(line -> line.contains("10.96.200.2:80 -r " + net.remoteA.v4())));
    }

    @Test
    void entriesPastASetsCapacityStillCount() {
        Address web = Address.tcp("10.96.200.3", 80);
        Address balancer = Address.tcp("198.19.200.1", 80);
        String ranges = IntStream.range(0, 65_600)
                .mapToObj(i -> "11.%d.%d.%d/32".formatted(i >> 16, (i >> 8) & 255, i & 255))
                .collect(joining(",\n  ", "[", ", " + net.outsider.v4() + "/32]"));
        write(web, ranges, net.remoteA);

        lab.startOnFiles(folder);

        assertThat(net.node.namespace().run("ipset", "list", "-terse", "KUBE-LOAD-BALANCER-SOURCE-CIDR"))
                .contains("Number of entries: 65536");
        assertThat(net.node.namespace().run("ipset", "save", "KUBE-NP-MORE-LB-CIDR"))
                .contains(net.outsider.v4());
        lab.expect(net.outsider, balancer, net.remoteA);
        assertThat(net.stranger.connect(balancer)).isEqualTo(Outcome.SILENCE);

        write(web, "[]", net.remoteA);
        lab.expect(net.stranger, balancer, net.remoteA);
        await().untilAsserted(
                        () -> assertThat(net.node.namespace().run("ipset", "list", "-terse", "KUBE-NP-MORE-LB-CIDR"))
                                .contains("Number of entries: 0"));
    }

    @Test
    void anEndpointOfTheKubernetesServiceIsNeverBound() {
        write(Address.tcp("10.96.200.4", 80), "[]", net.remoteA);
        lab.startOnFiles(folder, "--ipvs-bind-cidrs=198.19.0.0/16");
        assertThat(lab.ipvsState()).contains("bound 198.19.200.1/32");

        Scratch.write(folder.resolve("api.yaml"), """
                {kind: Service, metadata: {name: kubernetes}, spec: {clusterIP: 10.96.0.1, ports: [{port: 443}]}}
                ---
                {kind: Endpoints, metadata: {name: kubernetes}, subsets: [{addresses: [{ip: 198.19.200.1}], ports: [{port: 6443}]}]}
                """);

        await().untilAsserted(() ->
                assertThat(lab.ipvsState()).contains("bound 10.96.0.1/32").doesNotContain("bound 198.19.200.1/32"));
    }

    @Test
    void anExcludedAddressThatStaysBoundStaysGuarded() {
        write(Address.tcp("10.96.201.1", 80), "[]", net.remoteA);
        lab.startOnFiles(folder);
        lab.stopProxy();
        write(Address.tcp("10.96.200.5", 80), "[]", net.remoteA);

        lab.startOnFiles(folder, "--ipvs-exclude-cidrs=10.96.201.0/24");

        assertThat(lab.ipvsState()).contains("bound 10.96.201.1/32", "-A -t 10.96.201.1:80 -s rr");
        assertThat(net.outsider.get("10.96.201.1", 10256, "/healthz").body()).contains("refused");
    }

    /** The ipset program, and so kube-proxy, creates a set at the newest revision, as the first release did. */
    @Test
    void aSetOfAnotherRevisionIsAdoptedAsItIs() {
        Address web = Address.tcp("10.96.200.6", 80);
        write(web, "[]", net.remoteA);
        lab.cleanUp();
        net.node.namespace().run("ipset", "create", "KUBE-CLUSTER-IP", "hash:ip,port");
        String revision = net.node.namespace().run("sh", "-c", "ipset list KUBE-CLUSTER-IP | grep Revision");

        lab.startOnFiles(folder);

        lab.expectSource(net.outsider, web, net.remoteA, net.node);
        assertThat(revision).isNotEqualTo("Revision: 1\n");
        assertThat(net.node.namespace().run("ipset", "list", "KUBE-CLUSTER-IP"))
                .contains(revision, "10.96.200.6,tcp:80");
    }

    private void write(Address clusterIp, String sourceRanges, Host pod) {
        Scratch.write(folder.resolve("web.yaml"), """
                kind: Service
                metadata: {name: web}
                spec: {type: LoadBalancer, clusterIP: %s, ports: [{port: 80}], loadBalancerSourceRanges: %s}
                status: {loadBalancer: {ingress: [{ip: 198.19.200.1}]}}
                ---
                kind: Endpoints
                metadata: {name: web}
                subsets: [{addresses: [{ip: %s}], ports: [{port: 8080}]}]
                """.formatted(clusterIp.ip(), sourceRanges, pod.v4()));
    }
}

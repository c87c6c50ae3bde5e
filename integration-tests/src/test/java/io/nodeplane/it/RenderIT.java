package io.nodeplane.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.KernelState;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import tools.jackson.databind.JsonNode;

/** What {@code render} prints is what the proxy writes. */
@Tag("repair")
@Tag("slow-in-guest")
@Tag("any-mode")
class RenderIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String EVERY_KIND = """
            {kind: Service, metadata: {name: all, annotations: {nodeplane.io/ipvs-scheduler: sh}},
             status: {loadBalancer: {ingress: [{ip: 198.19.0.1}, {ip: '2001:db8:b::1'}]}},
             spec: {type: LoadBalancer, clusterIPs: [10.96.9.1, 'fd00:96::9:1'], externalIPs: [198.18.0.1], externalTrafficPolicy: Local,
               healthCheckNodePort: 31999, sessionAffinity: ClientIP, loadBalancerSourceRanges: [10.0.0.0/8, 'fd00::/8'],
               ports: [{name: a, port: 80, nodePort: 31080}, {name: b, port: 53, protocol: UDP, nodePort: 31053}, {name: c, port: 9, protocol: SCTP, nodePort: 31009}]}}
            ---
            {kind: ServiceCIDR, metadata: {name: kubernetes}, spec: {cidrs: [10.96.0.0/16, 'fd00:96::/108']}}
            ---
            {kind: Endpoints, metadata: {name: all}, subsets: [{ports: [{name: a, port: 1}, {name: c, port: 2, protocol: SCTP}],
              addresses: [{ip: 10.244.1.2, nodeName: node-a}, {ip: 10.244.2.2, nodeName: node-b}, {ip: 'fd00:244:2::2', nodeName: node-b}]}]}
            """;

    @Test
    void theToolsMakeTheSameKernelStateFromItAsTheProxyDoes() {
        Path folder = Scratch.folder("services");
        Scratch.write(folder.resolve("all.yaml"), EVERY_KIND);
        for (int i = 1; i <= 40; i++) {
            Scratch.write(
                    folder.resolve(i + ".yaml"),
                    FileService.of("s" + i, "clusterIP: 10.96.8." + i + ", ports: [" + FileService.MAIN_PORT + "]")
                            .backedBy(lab.net.remoteA)
                            .text());
        }
        lab.launch(lab.variant.command(List.of("--services-dir=" + folder, "--nodeport-addresses=all")));
        lab.awaitReady();

        JsonNode rendered = new Operator(lab.variant, lab.net.node.namespace())
                .run(
                        "render",
                        "-f",
                        folder.toString(),
                        "-o",
                        "json",
                        "--proxy-mode",
                        lab.variant.mode(),
                        "--hostname-override=node-a",
                        "--nodeport-addresses=all",
                        "--cluster-cidr=" + Network.CLUSTER_CIDRS)
                .expect(0)
                .json();

        try (Namespace empty = new Namespace("empty")) {
            for (JsonNode family : rendered.get("families")) {
                Path script = Scratch.write(
                        Scratch.folder("script").resolve("text"),
                        family.get("lines")
                                .valueStream()
                                .map(JsonNode::asString)
                                .collect(joining("\n", "", "\n")));
                String restore =
                        family.get("family").asString().equals("IPv4") ? "iptables-restore" : "ip6tables-restore";
                List<String> load = switch (lab.variant.mode()) {
                    case "ipvs" -> List.of("sh", "-e");
                    case "nftables" -> List.of("nft", "-f");
                    default -> List.of(restore, "--noflush");
                };
                empty.attempt(lab.variant.withTools(load.getFirst(), List.of(load.getLast(), script.toString())))
                        .orThrow();
            }
            assertThat(withoutCounters(new KernelState(empty, lab.variant).all()))
                    .hasSizeGreaterThan(200)
                    .isEqualTo(withoutCounters(lab.kernelState()));
        }
    }

    /** Only the kernel can tell whether it has them. */
    private static List<String> withoutCounters(List<String> state) {
        return state.stream()
                .filter(line -> !line.contains("KUBE-FW-NFACCT-WORKS") && !line.contains("localhost_nps_accepted_pkts"))
                .map(line -> line.replaceFirst(" -m nfacct --nfacct-name +\\S+", ""))
                .toList();
    }
}

package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.NftListing;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** nftables mode on Debian 12's kernel, which is also the lab's only one with both nftables and IPVS. */
@Tag("qemu")
class OlderKernelIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private final Network net = lab.net;
    private final Namespace node = net.node.namespace();

    @Test
    void everyKindOfRuleCarriesPacketsAndIsRepaired() {
        var sticky = lab.cluster
                .service("sticky")
                .protocol("SCTP")
                .exposed()
                .sticky(600)
                .backedBy(net.remoteA, net.remoteB);
        var hashed = lab.cluster
                .service("hashed")
                .edit(service -> service.getMetadata().setAnnotations(Map.of("nodeplane.io/scheduler", "mh")))
                .backedBy(net.localA, net.remoteA);
        var plain = lab.cluster.service("plain").protocol("SCTP").backedBy(net.localB, net.remoteA, net.remoteB);
        lab.startProxy("--service-metrics");

        assertThat(System.getProperty("os.version")).startsWith("6.1.");
        for (boolean v6 : List.of(false, true)) {
            lab.expect(net.localA, hashed.clusterIp(v6), net.localA, net.remoteA);
            lab.expect(net.node, plain.clusterIp(v6), net.localB, net.remoteA, net.remoteB);
            assertThat(net.outsider.survey(sticky.externalIp(v6))).hasSize(1).isSubsetOf("remoteA", "remoteB");
        }
        sticky.delete();
        hashed.backedBy();
        lab.expect(net.outsider, hashed.clusterIp(), Outcome.REFUSED);
        lab.settle();
        lab.expectRepair(() -> node.run("nft", "flush map ip kube-proxy np-address-slots"), lab::rules, Lab.PATIENCE);
        assertThat(lab.proxy.log()).doesNotContain("sync failed", "Replacing");

        List<String> handles = node.run("nft", "--handle", "--terse", "list", "ruleset")
                .lines()
                .toList();
        lab.stopProxy();
        lab.launch(lab.variant.command(lab.withKubeconfig("--service-metrics")));
        lab.awaitReady();
        assertThat(node.run("nft", "--handle", "--terse", "list", "ruleset").lines())
                .isEqualTo(handles);
    }

    @Test
    void toIpvsModeAndBackBothOursAndKubeProxys() {
        Switches switches = new Switches(lab);
        Variant ipvs = lab.variant.inMode("ipvs");
        lab.startProxy();

        switches.underTrafficTo(ipvs);
        assertThat(NftListing.of(node)).isEmpty();
        switches.underTrafficTo(lab.variant);
        awaitNothingOfIpvs(switches);

        switches.underTrafficTo(ipvs.asUpstream());
        switches.underTrafficTo(lab.variant);
        awaitNothingOfIpvs(switches);
    }

    /** This kernel is the test's own, so it may unload a module. */
    @Test
    void aMissingModuleIsNamed() {
        lab.cleanUp();
        String usual = node.get("kernel.modprobe");
        node.set("kernel.modprobe", "/bin/false");
        try {
            await().until(() -> !Files.exists(Path.of("/sys/module/nft_numgen"))
                    || node.attempt(List.of("rmmod", "nft_numgen")).status() == 0);
            Shell.run(
                    "modprobe",
                    "-a",
                    "nft_ct",
                    "nft_chain_nat",
                    "nft_nat",
                    "nft_masq",
                    "nft_fib_ipv4",
                    "nft_reject_ipv4");

            Shell.Result start = node.attempt(lab.variant.command(lab.withKubeconfig()));

            assertThat(start.status()).isOne();
            assertThat(start.output())
                    .containsPattern("the kernel lacks the module .*nft_numgen; run modprobe -a .*nft_numgen");
        } finally {
            node.set("kernel.modprobe", usual);
        }
    }

    private static void awaitNothingOfIpvs(Switches switches) {
        await().pollInterval(Duration.ofSeconds(2)).untilAsserted(() -> {
            assertThat(lab.ipvsState()).isEmpty();
            assertThat(switches.rules()).allMatch(rule -> rule.contains(" kube-proxy"));
        });
    }
}

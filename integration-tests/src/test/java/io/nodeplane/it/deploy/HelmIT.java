package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static io.nodeplane.lab.Manual.INSTALL;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Daemon;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The real Helm installs the chart under the real kubelet, and changes it under traffic. */
@ExtendWith(SiteExtension.class)
@Tag("deploy")
class HelmIT {
    private static final String PROBES = """
    for i in $(busybox seq 100000); do
      busybox wget -Y off -qO/dev/null http://127.0.0.1:10256/healthz && echo ok || echo failed
      busybox sleep 0.02
    done""";

    @Test
    void anUpgradeAChangeOfModeAndARollbackFailNoConnectionAndNoProbe(Site site) {
        site.joinForDaemonSets();
        site.startWorkload();
        site.run("POD_CIDR=10.244.0.0/16\n" + INSTALL.commands("With Helm"));
        site.assertServiceFollowsScalingTo(3);

        try (Clients clients = new Clients(site);
                Daemon probes = site.machine().start(List.of("sh", "-c", PROBES))) {
            change(
                    site,
                    "helm upgrade nodeplane deploy -n kube-system --reuse-values --set config.logging.verbosity=2",
                    "iptables");
            change(site, INSTALL.commands("Switch mode with Helm"), "nftables");
            assertThat(site.nat()).doesNotContain(site.clusterIp());
            change(site, INSTALL.commands("Roll back with Helm"), "iptables");
            site.assertServiceFollowsScalingTo(4);

            clients.assertNoneFailed();
            assertThat(probes.log().lines()).hasSizeGreaterThan(100).containsOnly("ok");
        }

        String serving = site.proxyPods().getFirst().getMetadata().getName();
        site.run("helm upgrade nodeplane deploy -n kube-system --reuse-values --set 'extraArgs={--no-such-flag}'");
        eventually(() ->
                assertThat(site.run("kubectl -n kube-system get pods")).containsPattern("Error|CrashLoopBackOff"));
        site.assertServiceFollowsScalingTo(2);
        assertThat(site.proxyPods()).map(pod -> pod.getMetadata().getName()).contains(serving);
    }

    private static void change(Site site, String commands, String mode) {
        String before = site.proxyPods().getFirst().getMetadata().getName();
        site.run(commands);
        eventually(() -> {
            assertThat(site.proxyPods())
                    .singleElement()
                    .extracting(pod -> pod.getMetadata().getName())
                    .isNotEqualTo(before);
            assertThat(site.ask("/proxyMode")).isEqualTo(mode);
            assertThat(site.ask("/readyz")).isEqualTo("ok");
        });
    }
}

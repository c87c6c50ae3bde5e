package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static io.nodeplane.lab.Manual.INSTALL;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.ControlPlane;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The real kubelet and containerd run our image from {@code deploy/}. */
@ExtendWith(SiteExtension.class)
class DaemonSetIT {
    private static final String IN_POD = "kubectl -n kube-system exec daemonset/nodeplane -- ";
    private static final String LOG = "kubectl -n kube-system logs daemonset/nodeplane";

    @Test
    @Tag("deploy")
    void itGivesANodeItsFirstServiceRules(Site site) {
        install(site);

        assertThat(site.run("kubectl get events.events.k8s.io --field-selector=reportingController=kube-proxy"))
                .contains("Starting");
        assertThat(site.ask("/metrics").lines().filter(line -> line.startsWith("rest_client_requests_total")))
                .as("every request goes to the direct address, and is within the role")
                .isNotEmpty()
                .allMatch(line -> line.contains("{code=\"20") && line.contains(ControlPlane.ADDRESS));
        assertThat(site.run(LOG).lines())
                .as("no warning, but for the score that the lab's containerd may not lower")
                .allMatch(line -> line.startsWith("I") || line.contains("oom_score_adj"));
        assertThat(site.run(IN_POD + "busybox grep CapEff /proc/1/status")).contains("0000000000003000");
        assertThat(site.run(IN_POD + "busybox grep ' / ' /proc/1/mounts")).contains(" ro,");
        assertThat(site.run(IN_POD + "busybox cat /proc/1/maps")).contains("/opt/nodeplane/lib/nodeplane.aot");
        assertThat(site.run(IN_POD + "sh -c '" + Release.REQUIRE_CACHE + " kube-proxy --version'"))
                .startsWith("nodeplane v" + Release.VERSION);
        assertThat(site.run(IN_POD + "modprobe --version")).contains("kmod version");

        assertSubcommandsWorkInThePod(site);
        aResetSysctlStopsNoSyncAndANewPodSetsItAgain(site);
    }

    @Test
    @Tag("deploy-ipvs")
    void aRollingUpdateToIpvsModeAndBackFailsNoNewConnection(Site site) {
        install(site);
        try (Clients clients = new Clients(site)) {
            site.run(INSTALL.commands("Switch to IPVS mode"));
            // The new pod takes over only once the old one has ended.
            eventually(() -> assertThat(site.nat()).doesNotContain(site.clusterIp()));
            assertThat(site.ask("/proxyMode")).isEqualTo("ipvs");
            assertThat(site.machine().sh("ipvsadm -S -n")).contains(site.clusterIp());
            clients.assertNoneFailed();

            site.run(INSTALL.commands("Switch back"));
            eventually(() -> assertThat(site.machine().sh("ipvsadm -S -n")).isEmpty());
            assertThat(site.ask("/proxyMode")).isEqualTo("iptables");
            clients.assertNoneFailed();
        }
    }

    private static void install(Site site) {
        site.joinForDaemonSets();
        site.startWorkload();
        assertThat(site.nat()).doesNotContain("KUBE-SERVICES");

        site.run(INSTALL.commands("The DaemonSet"));

        assertThat(site.proxyPods()).hasSize(1);
        site.assertServiceFollowsScalingTo(3);
    }

    private static void assertSubcommandsWorkInThePod(Site site) {
        assertThat(site.run(IN_POD + "nodeplane status")).contains("iptables");
        assertThat(site.run(IN_POD + "nodeplane explain default/web")).contains(site.clusterIp(), "DNAT");
        assertThat(site.run(IN_POD + "nodeplane doctor"))
                .contains("--config=", "grants all")
                .doesNotContain("fix:");
    }

    private static void aResetSysctlStopsNoSyncAndANewPodSetsItAgain(Site site) {
        String sysctl = "/proc/sys/net/ipv4/conf/all/route_localnet";
        site.machine().sh("echo 0 >%s; %s -t nat -F KUBE-SERVICES".formatted(sysctl, Site.iptables()));
        eventually(() -> assertThat(site.run(LOG))
                .contains("Repaired the IPv4 rules", "Node ports do not answer on localhost")
                .doesNotContain("sync failed"));
        site.assertServiceFollowsScalingTo(1);

        site.run(IN_POD + "busybox kill 1 || true"); // The container's end may take the command with it.
        eventually(() -> assertThat(site.run(LOG)).contains("cannot set " + sysctl));

        site.run("kubectl -n kube-system delete pod --selector=app.kubernetes.io/name=nodeplane");
        site.assertServiceFollowsScalingTo(2);
        assertThat(site.machine().sh("cat " + sysctl)).isEqualToIgnoringNewLines("1");
    }
}

package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static io.nodeplane.lab.Manual.MIGRATING;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Manual;
import io.nodeplane.lab.node.Image;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The manual's moves, on the DaemonSet and ConfigMap that the real kubeadm makes. */
@Tag("deploy")
@ExtendWith(SiteExtension.class)
class KubeadmIT {
    private static final String CONFIG_VERSION =
            "kubectl -n kube-system get configmap kube-proxy --output=jsonpath={.metadata.resourceVersion}";

    @Test
    void changingOnlyTheImageAndChangingItBackFailsNoConnection(Site site) {
        Image kubeProxy = startKubeProxy(site);
        String config = site.run(CONFIG_VERSION);
        try (Clients clients = new Clients(site)) {
            site.run(MIGRATING.commands("Migrate"));
            assertServedBy(site, Release.IMAGE, 3);
            clients.assertNoneFailed();

            assertThat(site.run(new Manual(Path.of("docs/troubleshooting.md")).commands("Troubleshooting")))
                    .contains("LAST SYNC", "10.96.0.1:443", "grants all", "Synced all", "Starting");
            assertThat(site.run("PATH=$PATH:${NODEPLANE_BIN%/*}; ln -s '"
                            + Path.of("examples").toAbsolutePath() + "' .\n"
                            + new Manual(Path.of("docs/subcommands.md")).commands("render")))
                    .contains("ipvsadm -A -t 10.96.0.80:80", "-d " + site.clusterIp() + "/32");

            site.run(MIGRATING.commands("Roll back"));
            assertServedBy(site, kubeProxy, 4);
            clients.assertNoneFailed();
            assertThat(site.run(CONFIG_VERSION)).isEqualTo(config);

            site.run(new Manual(Path.of("README.md")).commands("Install"));
            assertServedBy(site, Release.IMAGE, 4);
            upgradeAddOn(site);
            assertServedBy(site, kubeProxy, 5);
            clients.assertNoneFailed();
        }
    }

    @Test
    void aCanaryTakesOverALabelledNodeGivesWayAfterAnUpgradeAndIsRemoved(Site site) {
        Image kubeProxy = startKubeProxy(site);
        try (Clients clients = new Clients(site)) {
            site.run(MIGRATING.commands("Try it on one node"));
            assertServedBy(site, Release.IMAGE, 3);
            clients.assertNoneFailed();

            upgradeAddOn(site);
            eventually(() -> assertThat(site.run("kubectl get events")).contains("AnotherProxyRunning"));
            assertThat(site.proxyPods()).hasSize(2);
            site.assertServiceFollowsScalingTo(4);
            clients.assertNoneFailed();

            site.run(MIGRATING.commands("End the trial"));
            assertServedBy(site, kubeProxy, 4);
            clients.assertNoneFailed();
        }
    }

    private static Image startKubeProxy(Site site) {
        String version = site.run("kubeadm version --output=short").strip().replaceFirst("[-+].*", "");
        Image kubeProxy = Image.kubeProxy("lab.test/kube-proxy:" + version, Release.IMAGE);
        site.node().containerd().load(kubeProxy);
        site.joinForDaemonSets();
        site.run("""
                cat >kubeadm.yaml <<END
                apiVersion: kubeadm.k8s.io/v1beta4
                kind: InitConfiguration
                localAPIEndpoint: {advertiseAddress: %s}
                nodeRegistration: {name: $NODE, criSocket: "unix:///run/containerd/containerd.sock"}
                ---
                apiVersion: kubeadm.k8s.io/v1beta4
                kind: ClusterConfiguration
                kubernetesVersion: %s
                imageRepository: lab.test
                networking: {podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/16}
                ---
                apiVersion: kubeproxy.config.k8s.io/v1alpha1
                kind: KubeProxyConfiguration
                conntrack: {maxPerCore: 0}
                END
                kubeadm init phase addon kube-proxy --config=kubeadm.yaml --kubeconfig=$KUBECONFIG --print-manifest |
                  grep -q 'maxPerCore: 0'
                kubeadm init phase upload-config all --config=kubeadm.yaml --kubeconfig=$KUBECONFIG
                kubeadm init phase addon kube-proxy --config=kubeadm.yaml --kubeconfig=$KUBECONFIG
                """.formatted(ControlPlane.ADDRESS, version));
        site.startWorkload();
        assertServedBy(site, kubeProxy, 2);
        return kubeProxy;
    }

    /** kubeadm does this only on a node that has the marks of its control plane, where it looks for the API server's address. */
    private static void upgradeAddOn(Site site) {
        site.run("""
                kubectl annotate node $NODE kubeadm.alpha.kubernetes.io/cri-socket=unix:///run/containerd/containerd.sock
                kubectl -n kube-system run kube-apiserver --image=%s --labels=component=kube-apiserver,tier=control-plane \\
                  --annotations=kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint=$API_HOST:$API_PORT
                """.formatted(Image.PAUSE));
        site.machine().sh("""
                cd /run/tmp
                cat >upgrade.yaml <<END
                apiVersion: kubeadm.k8s.io/v1beta4
                kind: UpgradeConfiguration
                apply: {kubernetesVersion: $("$KUBERNETES_BIN/kubeadm" version --output=short)}
                END
                "$KUBERNETES_BIN/kubeadm" upgrade apply phase addon kube-proxy --config=upgrade.yaml --kubeconfig=%s
                """.formatted(site.cluster().kubectl().kubeconfig()));
    }

    /** It adds pods and removes none, as a pod that ends may itself fail a connection. */
    private static void assertServedBy(Site site, Image image, int webPods) {
        eventually(() -> {
            assertThat(site.proxyPods())
                    .extracting(pod -> pod.getSpec().getContainers().getFirst().getImage())
                    .containsExactly(image.name());
            assertThat(site.ask("/metrics"))
                    .contains(image.equals(Release.IMAGE) ? "nodeplane_api_server_up 1" : "go_goroutines")
                    .contains("kubeproxy_sync_proxy_rules_last_timestamp_seconds{");
        });
        site.assertServiceFollowsScalingTo(webPods);
    }
}

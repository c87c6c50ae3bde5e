package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static io.nodeplane.lab.Manual.INSTALL;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.it.deploy.SiteExtension.WithSystemd;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.Machine;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The unit, under a real systemd in a guest kernel, whose settings are its own. */
@Tag("deploy-systemd")
@ExtendWith(SiteExtension.class)
class SystemdIT {
    @Test
    void theUnitTakesANodeFromTheKubeletSurvivesACrashAndHandsItBack(@WithSystemd Site site) {
        Machine machine = site.machine();
        startKubeletAsKubeadmDoes(site);
        site.startWorkload();
        List<Containerd.Task> containers = site.node().containerd().tasks();

        machine.sh("cd '%s'%n%s".formatted(Release.FOLDER, INSTALL.commands("The tarball")));
        site.run(INSTALL.commands("Let nodes proxy"));
        // Only a machine's first network namespace may size the conntrack table, so that flag rides along.
        machine.sh("POD_CIDR='10.244.0.0/16 --conntrack-max-per-core=0'\n" + INSTALL.commands("Start the unit"));
        assertThat(machine.sh("""
                        export TMPDIR=/run/tmp LD_LIBRARY_PATH="$(echo "$LAB_SYSTEMD"/usr/lib/*/systemd)"
                        "$LAB_SYSTEMD/usr/bin/systemd-analyze" verify /etc/systemd/system/nodeplane.service
                        """)).isEmpty();
        site.assertServiceFollowsScalingTo(3);
        assertThat(kubeletVersion(site)).contains("nodeplane");
        assertThat(state(machine, "kubelet")).isEqualTo("inactive");

        machine.sh("systemctl kill --signal=KILL nodeplane");
        site.assertServiceFollowsScalingTo(4);

        machine.sh(INSTALL.commands("Return to the kubelet"));
        eventually(() -> assertThat(kubeletVersion(site)).doesNotContain("nodeplane"));
        assertThat(state(machine, "nodeplane")).isEqualTo("inactive");
        assertThat(site.node().containerd().tasks()).containsAll(containers);
    }

    private static void startKubeletAsKubeadmDoes(Site site) {
        Machine machine = site.machine();
        SystemdHost.prepare(machine);
        machine.sh("""
                mkdir -p /etc/kubernetes /var/lib/kubelet
                cp %1$s /etc/kubernetes/kubelet.conf
                echo 'KUBELET_KUBEADM_ARGS="--node-ip=%2$s --pod-infra-container-image=lab.test/pause:1"' >/var/lib/kubelet/kubeadm-flags.env
                cat >/var/lib/kubelet/config.yaml <<END
                apiVersion: kubelet.config.k8s.io/v1beta1
                kind: KubeletConfiguration
                authentication: {x509: {clientCAFile: %3$s}}
                cgroupDriver: systemd
                resolvConf: ""
                volumePluginDir: /var/lib/volume-plugins
                END
                cd /etc/systemd/system
                cat >kubelet.service <<END
                [Service]
                ExecStart=%4$s/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf --node-ip=%2$s
                [Install]
                WantedBy=multi-user.target
                END
                systemctl enable --now kubelet
                """.formatted(
                        site.cluster().kubeconfigOf(site.node()),
                        machine.address(),
                        site.cluster().plane().authority().certificate(),
                        Shell.variable("KUBERNETES_BIN")));
    }

    private static String state(Machine machine, String unit) {
        return machine.sh("systemctl show --value --property=ActiveState " + unit)
                .strip();
    }

    private static String kubeletVersion(Site site) {
        return site.run("kubectl get node $NODE --output=jsonpath={.status.nodeInfo.kubeletVersion}");
    }
}

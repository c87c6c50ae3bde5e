package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static io.nodeplane.lab.Manual.INSTALL;
import static io.nodeplane.lab.Manual.KUBEADM;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import io.nodeplane.lab.node.Image;
import io.nodeplane.lab.node.LabNode;
import io.nodeplane.lab.node.Machine;
import io.nodeplane.lab.node.Rack;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The manual's cluster without a kubelet, made by the real kubeadm on two machines with systemd. */
@Tag("deploy-kubeadm")
class KubeadmClusterIT {
    /**
     * What the manual's commands find around them. Only a machine's first network namespace may size the conntrack table,
     * so that flag rides along. The guest kernel has one CPU, and no configuration for kubeadm to verify.
     */
    private static final String SHELL = """
            cd /run/tmp
            export HOME=/run/tmp
            POD_CIDR='10.244.0.0/16 --conntrack-max-per-core=0'
            kubeadm() {
              case $1 in init | join) set -- "$@" --ignore-preflight-errors=NumCPU,SystemVerification ;; esac
              command kubeadm "$@"
            }
            """;

    private final Rack rack = new Rack();
    private final LabNode first = rack.bootWithSystemd(Variant.fromEnvironment());
    private final LabNode worker = rack.bootWithSystemd(Variant.fromEnvironment());

    @Test
    void initAndJoinMakeAClusterThatRunsPodsAndServices() {
        for (LabNode node : List.of(first, worker)) {
            installKubeadm(node.machine());
            node.machine().sh("cd '%s'%n%s".formatted(Release.FOLDER, INSTALL.commands("The tarball")));
            run(node, KUBEADM.commands("Prepare each node"));
        }
        writeKubeadmConfig();
        run(first, "kubeadm config images list --config=kubeadm.yaml 2>/dev/null")
                .lines()
                .forEach(name -> first.containerd().load(imageFor(name)));

        run(first, KUBEADM.commands("Create the cluster"));
        String joinCommand = run(first, KUBEADM.commands("Make a token")).strip();
        run(worker, "JOIN_COMMAND='%s'%n%s".formatted(joinCommand, KUBEADM.commands("Join")));

        eventually(() -> assertThat(asAdmin(KUBEADM.commands("Check")).lines())
                .filteredOn(line -> line.matches("node-\\d+ +Ready .*nodeplane.*"))
                .hasSize(2));
        eventually(() -> assertThat(
                        asAdmin("kubectl -n kube-system get pods --no-headers").lines())
                .as("the control plane's static pods, and no kube-proxy")
                .hasSize(4)
                .allMatch(line -> line.matches("\\S+-" + first.name() + " +1/1 +Running .*")));
        assertBothNodesServeADeployment();
    }

    @AfterEach
    void showLogsAndPullThePlugs() {
        for (LabNode node : List.of(first, worker)) {
            System.out.printf(
                    "The end of the log of %s:%n%s",
                    node.name(), node.machine().sh("[ ! -e /var/log/units ] || tail -n 25 /var/log/units"));
            node.close();
        }
    }

    private void assertBothNodesServeADeployment() {
        asAdmin("""
                kubectl create deployment web --image=%s -- serve hello
                kubectl expose deployment web --port=80 --target-port=8080
                kubectl rollout status deployment/web
                """.formatted(Image.BUSYBOX));
        String service = asAdmin("kubectl get service web --output=jsonpath={.spec.clusterIP}");
        for (LabNode node : List.of(first, worker)) {
            eventually(() ->
                    assertThat(node.machine().get(service, 80, "/").body()).startsWith("hello web-"));
        }
        assertThat(asAdmin("kubectl exec deployment/web -- cat /www/index.html"))
                .startsWith("hello web-");
    }

    /** As its package does, whose drop-in starts the kubelet. There is no kubelet. */
    private static void installKubeadm(Machine machine) {
        SystemdHost.prepare(machine);
        // The controller manager's pod makes a folder here.
        machine.overlay("/usr/libexec");
        machine.sh("""
                echo '%s %s' >/etc/hosts
                echo 'nameserver %s' >/etc/resolv.conf
                ln -s "$KUBERNETES_BIN/kubeadm" "$KUBERNETES_BIN/kubectl" /usr/local/bin
                mkdir -p /usr/lib/systemd/system/kubelet.service.d
                cat >/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf <<END
                [Service]
                ExecStart=
                ExecStart=/usr/bin/kubelet
                END
                """.formatted(machine.address(), machine.name(), machine.gateway()));
    }

    /** It names the versions of the lab's programs, which has no CoreDNS. A slow guest must not cost a leader its lease, or the control plane its start. */
    private void writeKubeadmConfig() {
        run(first, """
                cat >kubeadm.yaml <<END
                apiVersion: kubeadm.k8s.io/v1beta4
                kind: ClusterConfiguration
                kubernetesVersion: $(kubeadm version --output=short | sed 's/[-+].*//')
                imageRepository: lab.test
                etcd: {local: {imageTag: $("$LAB_KUBEADM_ETCD" --version | sed -n 's/^etcd Version: //p')-0}}
                dns: {disabled: true}
                networking: {podSubnet: 10.244.0.0/16}
                controllerManager: {extraArgs: [{name: leader-elect, value: "false"}]}
                scheduler: {extraArgs: [{name: leader-elect, value: "false"}]}
                ---
                apiVersion: kubeadm.k8s.io/v1beta4
                kind: InitConfiguration
                timeouts: {controlPlaneComponentHealthCheck: 10m}
                END
                """);
    }

    private Image imageFor(String name) {
        String program = name.substring(name.indexOf('/') + 1, name.indexOf(':'));
        return switch (program) {
            // kubeadm lists kube-proxy, as only the command skips it. It never runs.
            case "pause", "kube-proxy" -> rack.busybox().variant(name);
            case "etcd" -> Image.ofProgram(name, Path.of(Shell.variable("LAB_KUBEADM_ETCD")));
            default -> Image.ofProgram(name, Path.of(Shell.variable("KUBERNETES_BIN"), program));
        };
    }

    private String asAdmin(String script) {
        return run(first, "export KUBECONFIG=/etc/kubernetes/admin.conf\n" + script);
    }

    private static String run(LabNode node, String script) {
        try (Daemon shell = node.machine().start(List.of("sh", "-ec", SHELL + script))) {
            Wait.until(() -> script + "which printed:\n" + shell.log(), Patience.LIMIT, () -> !shell.isAlive());
            return new Shell.Result(List.of(script), shell.awaitExit(), shell.log()).orThrow();
        }
    }
}

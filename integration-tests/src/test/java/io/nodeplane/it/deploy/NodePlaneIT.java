package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static io.nodeplane.lab.Manual.RUNNING;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Image;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The real kubelet runs the overlay that gives its machine a second Node. */
@ExtendWith(SiteExtension.class)
class NodePlaneIT {
    private static final String SECOND_CTR =
            "TMPDIR=/run/tmp ctr --address /run/nodeplane/containerd.sock --namespace k8s.io ";
    private static final String WORKLOAD = """
    kubectl create secret generic word --from-literal=word=sesame
    kubectl apply --filename=- <<END
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: guest}
    spec:
      selector: {matchLabels: {app: guest}}
      template:
        metadata: {labels: {app: guest}}
        spec:
          nodeSelector: {nodeplane.io/provider: cri}
          tolerations: [{key: nodeplane.io/provider, operator: Exists}]
          volumes: [{name: word, secret: {secretName: word}}]
          containers:
            - name: guest
              image: %s
              command: [sh, -c, "echo started; exec serve guest"]
              volumeMounts: [{name: word, mountPath: /secret}, {name: word, mountPath: /word, subPath: word}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: guest}
    spec: {selector: {app: guest}, clusterIP: 10.96.7.7, internalTrafficPolicy: Local, ports: [{port: 80, targetPort: 8080}]}
    END
    kubectl rollout status deployment/guest
    """.formatted(Image.BUSYBOX);

    @Test
    @Tag("deploy")
    void aSecondNodeRunsPodsBesideTheKubeletAndLeavesNothingBehind(Site site) {
        installUseAndRemove(site);
    }

    @Test
    @Tag("deploy-systemd")
    void soDoesOneUnderSystemdWithCgroupV2(@SiteExtension.WithSystemd Site site) {
        installUseAndRemove(site);
    }

    private static void installUseAndRemove(Site site) {
        String second = site.node().name() + "-plane";
        install(site, second);
        site.startWorkload();
        site.run(WORKLOAD);

        assertServes(site);
        assertThat(site.run("kubectl get pods --selector=app=guest --output=wide"))
                .contains(second, "10.244.200.");
        assertThat(site.run("kubectl get node %s --output=jsonpath={.status.capacity}".formatted(second)))
                .contains("\"cpu\":\"500m\"", "\"memory\":\"1Gi\"");
        assertThat(site.run("kubectl -n kube-system get pods --field-selector=spec.nodeName=%s --output=name"
                        .formatted(second)))
                .isEmpty();
        assertTheCredentialIsForOneNode(site, second);
        assertEachKeepsToItsOwn(site);
        assertThat(site.machine()
                        .sh("cd /sys/fs/cgroup; cat cpu/nodeplane/cpu.shares 2>/dev/null || cat nodeplane/cpu.weight")
                        .strip())
                .as("half a CPU")
                .isIn("512", "20");

        String containers = containersOfTheWorkloads(site);
        for (String daemonSet : List.of("nodeplane", "nodeplane-runtime")) {
            site.run(
                    "kubectl -n kube-system rollout restart daemonset/%1$s; kubectl -n kube-system rollout status daemonset/%1$s"
                            .formatted(daemonSet));
            assertServes(site);
        }
        assertThat(containersOfTheWorkloads(site)).isEqualTo(containers);

        site.run(RUNNING.commands("Remove the node plane"));
        assertThat(site.run("kubectl get nodes --output=name").lines())
                .containsExactly("node/" + site.node().name());
        eventually(() -> assertThat(site.machine()
                        .sh("cat /proc/[0-9]*/cmdline | tr '\\0' '\\n'")
                        .lines())
                .noneMatch(word -> word.contains("/run/nodeplane/")));
        assertThat(site.machine().mountPoints()).noneMatch(mount -> mount.matches("/(var/lib|run)/nodeplane.*"));
        site.machine().sh(RUNNING.commands("Free its disk space"));
        assertThat(site.machine().sh("find /sys/fs/cgroup /var/lib /run -maxdepth 2 -name nodeplane"))
                .isEmpty();
        site.assertServiceFollowsScalingTo(3);
    }

    private static void install(Site site, String second) {
        site.joinForDaemonSets();
        site.cluster().startSigning();
        // From outside a guest there is no route back to the approver's pod.
        site.machine()
                .sh("%s -t nat -A POSTROUTING -d %s -j MASQUERADE".formatted(Site.iptables(), ControlPlane.ADDRESS));
        site.run("""
    cd deploy/overlays/node-plane
    sed -i 's|/usr/local/sbin:|%s:|' runtime.yaml
    sed -i 's|/opt/cni/bin|%s|; s|# Copy sandbox_image.*|sandbox_image = "%s"\\nrestrict_oom_score_adj = true\\ndisable_apparmor = true|' containerd.toml
    kubectl -n kube-system create configmap nodeplane-api-server --from-literal=host="$API_HOST" --from-literal=port="$API_PORT"
    """.formatted(Shell.variable("PATH"), Shell.variable("CNI_BIN"), Image.PAUSE));
        site.run(RUNNING.commands("The node plane"));
        Image busybox = Image.busybox();
        for (Image image : List.of(busybox, busybox.variant(Image.PAUSE))) {
            eventually(() -> site.machine().sh(SECOND_CTR + "images import " + image.archive()));
        }
        // The lab's controller manager hands out no ranges.
        eventually(() -> site.run(
                "kubectl patch node %s --patch='{\"spec\": {\"podCIDR\": \"10.244.200.0/24\"}}'".formatted(second)));
        site.run("kubectl wait --for=condition=Ready --timeout=2m node/" + second);
    }

    /** The Service's policy is Local, and the pod is its only endpoint, so its own request is a hairpin. */
    private static void assertServes(Site site) {
        eventually(() -> {
            for (String client : List.of("client", "deployment/guest")) {
                assertThat(site.run("kubectl exec %s -- timeout 5 wget -qO- 10.96.7.7".formatted(client)))
                        .startsWith("guest guest-");
            }
            assertThat(site.run("kubectl logs deployment/guest")).isEqualTo("started\n");
            assertThat(site.run("kubectl exec deployment/guest -- cat /secret/word /word"))
                    .isEqualTo("sesamesesame");
        });
    }

    private static void assertTheCredentialIsForOneNode(Site site, String second) {
        assertThat(site.machine()
                        .sh("openssl x509 -noout -subject -in /var/lib/nodeplane/agent/pki/kubelet-client-current.pem"))
                .endsWith("system:node:" + second + "\n");
        String askForTheMachines = """
    pod=$(kubectl -n kube-system get pods --selector=app.kubernetes.io/name=nodeplane --output=jsonpath='{.items[0].metadata.name}')
    token=$(kubectl -n kube-system create token nodeplane --bound-object-kind=Pod --bound-object-name="$pod")
    request=$(openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -subj "/O=system:nodes/CN=system:node:$NODE" | base64 -w0)
    kubectl --token="$token" create --validate=false --filename=- <<END
    apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    metadata: {name: other}
    spec: {signerName: kubernetes.io/kube-apiserver-client-kubelet, usages: [digital signature, client auth], request: $request}
    END
    kubectl wait --for=condition=Denied --timeout=1m csr/other
    """;
        assertThat(site.run(askForTheMachines)).contains("condition met");
    }

    private static void assertEachKeepsToItsOwn(Site site) {
        String uid = site.run("kubectl get pods --selector=app=guest --output=jsonpath={.items[0].metadata.uid}");
        assertThat(site.node().containerd().tasks())
                .isNotEmpty()
                .noneMatch(task -> task.pod().startsWith("guest-"));
        assertThat(site.machine().sh(SECOND_CTR + "containers list --quiet").lines())
                .as("a sandbox and a container")
                .hasSize(2);
        assertThat(site.machine().list("/var/lib/nodeplane/agent/pods")).containsExactly(uid);
        assertThat(site.machine().sh("find /var/lib/kubelet /var/log -name '*%s*' -o -name 'guest-*'".formatted(uid)))
                .isEmpty();
        assertThat(site.machine()
                        .sh("find /sys/fs/cgroup -type d -name 'pod*-*'")
                        .lines())
                .isNotEmpty()
                .allMatch(group -> group.contains("/nodeplane/") == group.endsWith(uid))
                .anyMatch(group -> group.endsWith(uid));
    }

    private static String containersOfTheWorkloads(Site site) {
        return site.run("kubectl get pods --output=jsonpath={.items[*].status.containerStatuses[*].containerID}");
    }
}

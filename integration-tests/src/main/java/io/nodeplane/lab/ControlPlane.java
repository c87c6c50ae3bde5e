package io.nodeplane.lab;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** A real etcd and kube-apiserver. Its folder holds the credentials, so that a guest kernel can use it too. */
public final class ControlPlane implements AutoCloseable {
    public static final String ADDRESS = "192.168.70.1";
    public static final String URL = "https://" + ADDRESS + ":6443";

    /** Of the user {@code system:kube-proxy}, who has the role {@code system:node-proxier} and no other. */
    public static final String PROXY_TOKEN = "proxy-token";

    /** Who the API server is when it calls a node. */
    public static final String USER_TOWARDS_NODES = "kube-apiserver-kubelet-client";

    private static final String SHARED_FOLDER = "LAB_CONTROL_PLANE";

    private final Path folder;
    private final Deque<Daemon> daemons = new ArrayDeque<>();

    private ControlPlane(Path folder) {
        this.folder = folder;
    }

    /** Runs a command beside a control plane, which is how a guest kernel gets one that is not slowed down with it. */
    public static void main(String[] command) throws IOException, InterruptedException {
        int status;
        try (ControlPlane plane = start()) {
            ProcessBuilder child = new ProcessBuilder(command).inheritIO();
            child.environment().put(SHARED_FOLDER, plane.folder.toString());
            status = child.start().waitFor();
        }
        System.exit(status);
    }

    /** The one that {@link #main} runs around this process, or else a new one. */
    public static ControlPlane attachOrStart() {
        String shared = System.getenv(SHARED_FOLDER);
        return shared == null ? start() : new ControlPlane(Path.of(shared));
    }

    private static ControlPlane start() {
        ControlPlane plane = new ControlPlane(Scratch.folder("control-plane"));
        Shell.run("ip", "addr", "replace", ADDRESS + "/32", "dev", "lo");
        plane.authority().create();
        Scratch.write(
                plane.folder.resolve("tokens.csv"),
                "admin-token,admin,1,system:masters\n" + PROXY_TOKEN + ",system:kube-proxy,2\nnobody-token,nobody,3\n");
        plane.daemons.push(new Daemon(List.of("etcd", "--data-dir=" + plane.file("etcd"))));
        plane.startApiServer();
        return plane;
    }

    public Path folder() {
        return folder;
    }

    /** The authority whose client certificates the API server accepts. */
    public Authority authority() {
        return new Authority(folder.resolve("ca.crt"), folder.resolve("ca.key"));
    }

    /** The certificate that the API server presents, with its authority. */
    public Path serverCertificate() {
        return folder.resolve("certs/apiserver.crt");
    }

    public KubernetesClient admin() {
        Config config = new ConfigBuilder(Config.empty())
                .withMasterUrl(URL)
                .withTrustCerts()
                .withOauthToken("admin-token")
                .withRequestRetryBackoffLimit(0)
                .withHttp2Disable()
                .build();
        return new KubernetesClientBuilder().withConfig(config).build();
    }

    /** A kubeconfig in kubeadm's shape, with the given fields for its user. */
    public Path kubeconfig(String user) {
        return Scratch.write(
                Scratch.folder("kubeconfig").resolve("kubeconfig.conf"), """
                apiVersion: v1
                kind: Config
                clusters:
                - name: default
                  cluster: {server: "%s", certificate-authority: "%s"}
                contexts:
                - name: default
                  context: {cluster: default, namespace: default, user: default}
                current-context: default
                users:
                - name: default
                  user: {%s}
                """.formatted(URL, serverCertificate(), user));
    }

    public Path proxyKubeconfig() {
        return kubeconfig("tokenFile: " + Scratch.write(Scratch.folder("token").resolve("token"), PROXY_TOKEN + "\n"));
    }

    /** Whether this process started it, and so can restart it. */
    public boolean isOurs() {
        return !daemons.isEmpty();
    }

    public void stopApiServer() {
        daemons.pop().close();
    }

    public void startApiServer() {
        Authority.Identity towardsNodes = authority().issue("/CN=" + USER_TOWARDS_NODES);
        Daemon server = new Daemon(List.of(
                Shell.variable("KUBERNETES_BIN") + "/kube-apiserver",
                "--etcd-servers=http://127.0.0.1:2379",
                "--cert-dir=" + file("certs"),
                "--bind-address=" + ADDRESS,
                "--advertise-address=" + ADDRESS,
                "--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112",
                "--token-auth-file=" + file("tokens.csv"),
                "--client-ca-file=" + file("ca.crt"),
                "--enable-bootstrap-token-auth",
                "--allow-privileged",
                "--feature-gates=ContainerRestartRules=true",
                "--kubelet-client-certificate=" + towardsNodes.certificate(),
                "--kubelet-client-key=" + towardsNodes.key(),
                "--kubelet-preferred-address-types=InternalIP",
                "--authorization-mode=Node,RBAC",
                "--enable-admission-plugins=NodeRestriction",
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-account-key-file=" + file("ca.key"),
                "--service-account-signing-key-file=" + file("ca.key")));
        daemons.push(server);
        try (KubernetesClient client = admin()) {
            Wait.until(() -> "the API server; its log:\n" + server.log(), Duration.ofMinutes(2), () -> isReady(client));
        }
    }

    @Override
    public void close() {
        daemons.forEach(Daemon::close);
    }

    private static boolean isReady(KubernetesClient client) {
        try {
            return "ok".equals(client.raw("/readyz"))
                    && client.services()
                                    .inNamespace("default")
                                    .withName("kubernetes")
                                    .get()
                            != null;
        } catch (KubernetesClientException e) {
            return false;
        }
    }

    private String file(String name) {
        return folder.resolve(name).toString();
    }
}

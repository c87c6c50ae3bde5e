package io.nodeplane.bench.compare;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.nodeplane.bench.Workload;
import io.nodeplane.bench.Workload.Pods;
import io.nodeplane.kube.client.Envelopes;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Shell;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;

/** The workload's objects on the API server. */
final class Api implements Slices, AutoCloseable {
    private static final String SERVICES = "/api/v1/namespaces/default/services";
    private static final String SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices";
    private static final String AS_CONTROLLER = "?fieldManager=kube-controller-manager&fieldValidation=Ignore";
    private static final int WRITERS = 16;
    private static final int WARM_UP_WRITES = 250;

    private final KubernetesClient client;
    private boolean warm;

    Api(ControlPlane plane) {
        try (KubernetesClient admin = plane.admin()) {
            // Over HTTP/1.1, each write that overlaps another would pay for a handshake, and so delay the next.
            Config config = new ConfigBuilder(admin.getConfiguration())
                    .withHttp2Disable(false)
                    .build();
            client = new KubernetesClientBuilder().withConfig(config).build();
        }
    }

    void createNode(String address) {
        client.raw("/api/v1/nodes", "POST", """
            {"apiVersion": "v1", "kind": "Node",
             "metadata": {"name": "%s", "labels": {"topology.kubernetes.io/zone": "zone-a"}},
             "spec": {"podCIDRs": ["10.244.1.0/24"]},
             "status": {"addresses": [{"type": "InternalIP", "address": "%s"}]}}""".formatted(Network.NODE_NAME, address));
    }

    /** Creates the Services from the first number up to the second, with their slices. */
    void create(int from, int to) {
        try (ExecutorService writers = Executors.newFixedThreadPool(WRITERS)) {
            IntStream.range(from, to)
                    .mapToObj(number -> CompletableFuture.runAsync(() -> create(number), writers))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }

    @Override
    public Runnable replacement(Pods pods) {
        return put(pods, "");
    }

    /** Has this client's code compiled, by writes that the server does not keep. */
    void warmUp() {
        Runnable write = put(new Pods(0, 0), "&dryRun=All");
        for (int i = 0; i < (warm ? 1 : WARM_UP_WRITES); i++) {
            write.run();
        }
        warm = true;
    }

    /** How long the server takes to send both lists, as a proxy asks for them, to a client that does nothing with them. */
    static double secondsToList() {
        long start = System.nanoTime();
        Shell.run(
                "curl",
                "--silent",
                "--fail",
                "--insecure",
                "--noproxy",
                "*",
                "--parallel",
                "--header",
                "Authorization: Bearer " + ControlPlane.PROXY_TOKEN,
                "--header",
                "Accept: " + Envelopes.MEDIA_TYPE,
                "--header",
                "Accept-Encoding: gzip",
                "--output",
                "/dev/null",
                ControlPlane.URL + SERVICES + "?resourceVersion=0",
                "--output",
                "/dev/null",
                ControlPlane.URL + SLICES + "?resourceVersion=0");
        return (System.nanoTime() - start) / 1e9;
    }

    boolean hasSlice(int service) {
        // Any version will do, so the answer comes from the server's cache.
        return client.raw(SLICES + "/" + Workload.sliceName(service) + "?resourceVersion=0") != null;
    }

    @Override
    public void close() {
        client.close();
    }

    private void create(int number) {
        client.raw(SERVICES + "?fieldManager=kubectl-create&fieldValidation=Ignore", "POST", Workload.service(number));
        client.raw(SLICES + AS_CONTROLLER, "POST", Workload.slice(number, Workload.firstPods(number)));
    }

    private Runnable put(Pods pods, String moreOptions) {
        String path = SLICES + "/" + Workload.sliceName(pods.service()) + AS_CONTROLLER + moreOptions;
        String slice = Workload.slice(pods.service(), pods.addresses());
        return () -> client.raw(path, "PUT", slice);
    }
}

package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.api.model.rbac.ClusterRoleBindingBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.nodeplane.it.ApiRelay.Fault;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.LabService;
import io.nodeplane.lab.Network;
import io.nodeplane.lab.Outcome;
import io.nodeplane.lab.Scratch;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An API server that turns a running proxy away. */
@Tag("daemon")
class ApiFaultsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String SLICE_WATCHES = "^GET \\S*/endpointslices\\S*watch=true";
    private static final String SLICE_LISTS = "^GET \\S*/endpointslices(?!\\S*watch=true)";

    private final Network net = lab.net;
    private final LabService web = lab.cluster.service("web").backedBy(net.remoteA);
    private final LabService doomed =
            lab.cluster.service("doomed").with(spec -> spec.setType("NodePort")).backedBy(net.remoteA);
    private final Path token = Scratch.write(Scratch.folder("token").resolve("token"), ControlPlane.PROXY_TOKEN);
    private ApiRelay relay;

    @BeforeEach
    void startRelay() throws IOException, GeneralSecurityException {
        relay = new ApiRelay(lab.plane);
    }

    @AfterEach
    void stopRelay() throws IOException {
        relay.close();
    }

    @Test
    void aThrottledProxyWaitsAsLongAsItIsTold() throws IOException {
        start();

        relay.inject(new Fault.Refuse(429, "Retry-After: 2\r\n"));
        changeDuringTheOutage();
        await().until(() -> !relay.gapsBetween(SLICE_WATCHES).isEmpty());
        assertThat(relay.gapsBetween(SLICE_WATCHES)).allMatch(gap -> gap.toMillis() >= 2000);
        relay.mend();

        assertCaughtUp("HTTP 429: the API server is throttling us");
    }

    @Test
    @Tag("slow")
    void refusedWatchesAreRetriedEverMoreSlowly() throws IOException {
        start();

        relay.inject(new Fault.RefuseWatches(500));
        changeDuringTheOutage();
        awaitBackOff(SLICE_WATCHES);
        relay.mend();

        assertCaughtUp("HTTP 500");
        assertThat(lab.proxy.log()).containsOnlyOnce("Watching endpointslices again");
    }

    @Test
    void listsAreAskedOfTheWatchCacheWithoutHeadlessServices() {
        start();

        assertThat(relay.requestLines())
                .filteredOn(line -> line.startsWith("GET ") && !line.contains("watch=true"))
                .hasSize(3)
                .allMatch(line -> line.contains("resourceVersion=0"))
                .anyMatch(line -> line.contains("/services?") && line.contains("fieldSelector=spec.clusterIP!=None"));
    }

    @Test
    @Tag("slow")
    void aListThatStallsIsGivenUpAndAskedForAgain() throws IOException {
        relay.inject(new Fault.StallLists());
        lab.launch(
                lab.variant.command(List.of("--kubeconfig=" + lab.plane.proxyKubeconfig(), "--master=" + relay.url())));
        await().until(() -> relay.requestLines().stream()
                        .filter(line -> line.startsWith("GET "))
                        .count()
                == 3);

        relay.mend();

        await().atMost(Duration.ofSeconds(90))
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> lab.health("/readyz") == 200);
        lab.expect(net.localA, web.clusterIp(), net.remoteA);
        assertThat(lab.proxy.log()).contains("the list has stalled for 60 s");
    }

    /** The real server accepts the watch and then ends it. A gateway may refuse it outright. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Tag("slow")
    void anExpiredPositionLeadsToListsThatBackOff(boolean outright) throws IOException {
        if (!outright) {
            // Until its first restart, the server may still have all of its history.
            lab.plane.stopApiServer();
            lab.plane.startApiServer();
        }
        start();

        relay.inject(outright ? new Fault.RefuseWatches(410) : new Fault.ExpireWatches());
        change();
        awaitBackOff(SLICE_LISTS);
        lab.expect(net.localA, web.clusterIp(), net.remoteB);
        relay.mend();

        assertCaughtUp("HTTP 410");
        // A list or an Event has a connection too, for a moment.
        await().untilAsserted(() -> assertThat(net.node
                        .namespace()
                        .run("ss", "-Htn", "state", "established", "dst", ControlPlane.ADDRESS)
                        .lines())
                .as("one watch for each resource")
                .hasSize(3));
    }

    /** A bootstrap token, as no other kind can be made to expire in less than ten minutes. */
    @Test
    @Tag("slow")
    void aTokenThatExpiresIsNamedAndItsSuccessorIsPickedUp() throws IOException {
        var secret = new SecretBuilder()
                .withNewMetadata()
                .withNamespace("kube-system")
                .withName("bootstrap-token-expiry")
                .endMetadata()
                .withType("bootstrap.kubernetes.io/token")
                .withStringData(Map.of(
                        "token-id",
                        "expiry",
                        "token-secret",
                        "0123456789abcdef",
                        "usage-bootstrap-authentication",
                        "true"));
        lab.cluster.api().resource(secret.build()).create();
        lab.cluster
                .api()
                .resource(new ClusterRoleBindingBuilder()
                        .withNewMetadata()
                        .withName("expiry")
                        .endMetadata()
                        .withNewRoleRef("rbac.authorization.k8s.io", "ClusterRole", "system:node-proxier")
                        .addNewSubject("rbac.authorization.k8s.io", "User", "system:bootstrap:expiry", null)
                        .build())
                .create();
        String expiring = "expiry.0123456789abcdef";
        await().until(() -> isAccepted(expiring));
        Scratch.write(token, expiring);
        start();

        lab.cluster
                .api()
                .resource(secret.addToStringData("expiration", "2020-01-01T00:00:00Z")
                        .build())
                .update();
        // The server remembers a good token for ten seconds, and never ends a watch because of a bad one.
        await().pollInterval(Duration.ofMillis(250)).until(() -> !isAccepted(expiring));
        relay.inject(new Fault.None());
        changeDuringTheOutage();
        awaitBackOff(SLICE_WATCHES);
        Scratch.write(token, ControlPlane.PROXY_TOKEN);

        assertCaughtUp("HTTP 401: the API server does not accept our credentials");
    }

    private void start() {
        lab.startProxy("--kubeconfig=" + lab.plane.kubeconfig("tokenFile: " + token), "--master=" + relay.url());
        awaitUp(1);
        lab.settle();
    }

    private void change() {
        web.backedBy(net.remoteB);
        doomed.delete();
    }

    private void changeDuringTheOutage() {
        awaitUp(0);
        change();
        assertThat(net.localA.survey(web.clusterIp())).containsExactly("remoteA");
        assertThat(lab.health("/healthz")).isEqualTo(200);
    }

    /** The first retry comes after 0.8 to 1.6 s. */
    private void awaitBackOff(String requests) {
        await().until(() -> relay.gapsBetween(requests).stream().anyMatch(gap -> gap.toMillis() >= 1600));
        assertThat(relay.gapsBetween(requests)).hasSizeLessThan(10);
    }

    private void assertCaughtUp(String cause) {
        lab.expect(net.localA, web.clusterIp(), net.remoteB);
        lab.expect(net.outsider, doomed.nodePort(net.node.v4()), Outcome.REFUSED);
        awaitUp(1);
        lab.settle();
        assertThat(lab.proxy.log().lines().filter(line -> line.contains(cause)))
                .as("lines that name it")
                .hasSizeBetween(1, 6);
        assertThat(lab.proxy.log().lines().filter(line -> line.matches("\\S+ \\S+ (Informer|RequestLog)].*")))
                .hasSizeLessThanOrEqualTo(9);
    }

    private static boolean isAccepted(String token) {
        Config config = new ConfigBuilder(lab.cluster.api().getConfiguration())
                .withOauthToken(token)
                .build();
        try (KubernetesClient client =
                new KubernetesClientBuilder().withConfig(config).build()) {
            return client.getKubernetesVersion() != null;
        } catch (KubernetesClientException e) {
            assertThat(e.getCode()).as(e::toString).isEqualTo(401);
            return false;
        }
    }

    private static void awaitUp(int value) {
        await().until(() -> lab.metrics().contains("\nnodeplane_api_server_up " + value));
    }
}

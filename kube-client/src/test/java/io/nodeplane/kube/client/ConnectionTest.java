package io.nodeplane.kube.client;

import static io.nodeplane.kube.client.TestClients.json;
import static io.nodeplane.kube.client.TestClients.refusal;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import javax.net.ServerSocketFactory;
import mockwebserver3.MockResponse;
import mockwebserver3.MockWebServer;
import mockwebserver3.QueueDispatcher;
import mockwebserver3.RecordedRequest;
import okhttp3.HttpUrl;
import okhttp3.tls.HandshakeCertificates;
import okhttp3.tls.HeldCertificate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** TLS, proxies, and the answers that are not a plain success. */
@Timeout(120)
class ConnectionTest {
    private final HeldCertificate authority = newAuthority();

    @TempDir
    Path folder;

    private MockWebServer server;

    @BeforeEach
    void start() throws IOException {
        server = TestClients.startedServer();
    }

    @AfterEach
    void stop() {
        server.close();
    }

    @Test
    void aNewCertificateAuthorityIsPickedUp() throws Exception {
        serveTls("127.0.0.1");
        Path file = Files.writeString(folder.resolve("ca.crt"), newAuthority().certificatePem());
        ApiClient client = TestClients.of(folder, "server: '" + url() + "', certificate-authority: ca.crt", "");
        assertThatThrownBy(() -> ask(client)).isInstanceOf(UnreachableException.class);

        Files.writeString(file, authority.certificatePem());

        assertThat(ask(client).getVersion()).isEqualTo("HTTP/2");
    }

    @Test
    void aPluginsCertificateIsPresented() throws Exception {
        serveTls("127.0.0.1");
        server.requestClientAuth();
        HeldCertificate node = new HeldCertificate.Builder()
                .commonName("node")
                .signedBy(authority)
                .build();
        ObjectNode answer = JsonNodeFactory.instance
                .objectNode()
                .put("kind", "ExecCredential")
                .put("apiVersion", "client.authentication.k8s.io/v1beta1");
        answer.putObject("status")
                .put("clientCertificateData", node.certificatePem())
                .put("clientKeyData", node.privateKeyPkcs8Pem());
        Path printed = Files.writeString(folder.resolve("answer"), answer.toString());

        RecordedRequest request = ask(TestClients.of(
                folder,
                trusting(url()),
                "exec: {command: cat, args: ['%s'], apiVersion: client.authentication.k8s.io/v1beta1}"
                        .formatted(printed)));

        assertThat(request.getHandshake().peerCertificates()).containsExactly(node.certificate());
    }

    @Test
    void theServerMustHaveTheNameThatTheKubeconfigGives() throws Exception {
        serveTls("api.test");

        assertThatThrownBy(() -> ask(TestClients.of(folder, trusting(url()), "")))
                .hasMessageContaining("not verified");
        assertThat(ask(TestClients.of(folder, trusting(url()) + ", tls-server-name: api.test", ""))
                        .getHandshakeServerNames())
                .containsExactly("api.test");
        assertThat(ask(TestClients.of(folder, "server: '" + url() + "', insecure-skip-tls-verify: true", ""))
                        .getMethod())
                .isEqualTo("GET");
    }

    /** Only the proxy knows where api.test is. */
    @ParameterizedTest
    @ValueSource(strings = {"http", "https"})
    void anHttpsServerIsReachedThroughTheKubeconfigsProxy(String scheme) throws Exception {
        serveTls("api.test");
        ServerSocketFactory sockets = scheme.equals("http")
                ? ServerSocketFactory.getDefault()
                : certificatesFor("127.0.0.1").sslContext().getServerSocketFactory();
        try (ServerSocket proxy = sockets.createServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            CompletableFuture<String> head = new CompletableFuture<>();
            Thread.startVirtualThread(() -> tunnel(proxy, head));

            ask(TestClients.of(
                    folder,
                    trusting("https://api.test:6443")
                            + ", proxy-url: '%s://a:b@127.0.0.1:%d'".formatted(scheme, proxy.getLocalPort()),
                    ""));

            assertThat(head.get()).startsWith("CONNECT api.test:6443 ").contains("Proxy-Authorization: Basic YTpi");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "https://10.0.0.1:6443 | '' | true",
                "https://10.0.0.1:6443 | * | false",
                "https://10.0.0.1:6443 | 'x, 10.0.0.0/8' | false",
                "https://10.0.0.1:6443 | 10.0.0.2/31 | true",
                "https://10.0.0.1:6443 | 10.0.0.1:6443 | false",
                "https://10.0.0.1:6443 | 10.0.0.1:443 | true",
                "https://[fd00::1]:6443 | fd00::/64 | false",
                "https://[fd00::1]:6443 | [fd00::1]:6443 | false",
                "https://api.corp.test | CORP.test | false",
                "https://api.corp.test | *.corp.test | false",
                "https://corp.test | .corp.test | true",
                "https://mycorp.test | corp.test | true",
                "https://127.0.0.2 | '' | false",
                "http://10.0.0.1 | '' | false"
            })
    void theEnvironmentsProxyIsUsedUnlessTheServerIsExempt(String url, String exempt, boolean used) throws IOException {
        assertThat(Proxies.fromEnvironment(HttpUrl.get(url), Map.of("https_proxy", "proxy:3128", "NO_PROXY", exempt)))
                .isEqualTo(used ? Optional.of(URI.create("http://proxy:3128")) : Optional.empty());
    }

    @Test
    void aThrottledRequestIsSentAgainWhenTheServerSays() throws Exception {
        server.enqueue(refusal(429, "slow down").setHeader("Retry-After", 1).build());
        server.enqueue(json("{\"a\": 1}"));
        long start = System.nanoTime();

        assertThat(TestClients.of(server).get("/", JsonNode.class).path("a").asInt())
                .isOne();

        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(1));
    }

    @Test
    void aBodyThatStallsFails() throws Exception {
        server.enqueue(new MockResponse.Builder()
                .body("first half, second half")
                .throttleBody(11, 3, TimeUnit.SECONDS)
                .build());

        try (ApiClient.Body body = TestClients.of(server).stream("/", "*/*", Duration.ofSeconds(1))) {
            assertThatThrownBy(body.bytes()::readAllBytes).isInstanceOf(SocketTimeoutException.class);
        }
    }

    private void tunnel(ServerSocket proxy, CompletableFuture<String> head) {
        try (Socket client = proxy.accept();
                Socket target = new Socket(InetAddress.ofLiteral("127.0.0.1"), server.getPort())) {
            head.complete(new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8))
                    .lines()
                    .takeWhile(line -> !line.isEmpty())
                    .collect(joining("\n")));
            client.getOutputStream().write("HTTP/1.1 200 OK\r\n\r\n".getBytes(UTF_8));
            Thread.startVirtualThread(
                    new FutureTask<>(() -> target.getInputStream().transferTo(client.getOutputStream())));
            client.getInputStream().transferTo(target.getOutputStream());
        } catch (IOException e) {
            head.completeExceptionally(e);
        }
    }

    private RecordedRequest ask(ApiClient client) throws IOException, InterruptedException {
        server.setDispatcher(new QueueDispatcher());
        server.enqueue(json("{}"));
        client.get("/asked", JsonNode.class);
        RecordedRequest request;
        do {
            request = server.takeRequest(); // A handshake that fails is recorded too.
        } while (!request.getTarget().equals("/asked"));
        return request;
    }

    private void serveTls(String name) {
        server.useHttps(certificatesFor(name).sslSocketFactory());
    }

    private HandshakeCertificates certificatesFor(String name) {
        return new HandshakeCertificates.Builder()
                .heldCertificate(new HeldCertificate.Builder()
                        .addSubjectAlternativeName(name)
                        .signedBy(authority)
                        .build())
                .addTrustedCertificate(authority.certificate())
                .build();
    }

    private String url() {
        return "https://127.0.0.1:" + server.getPort();
    }

    private String trusting(String url) {
        return "server: '%s', certificate-authority-data: %s"
                .formatted(
                        url,
                        Base64.getEncoder()
                                .encodeToString(authority.certificatePem().getBytes(UTF_8)));
    }

    private static HeldCertificate newAuthority() {
        return new HeldCertificate.Builder().certificateAuthority(0).build();
    }
}

package io.nodeplane.kube.client;

import static io.nodeplane.kube.client.TestClients.json;
import static io.nodeplane.kube.client.TestClients.refusal;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import mockwebserver3.MockWebServer;
import okhttp3.Headers;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

@Timeout(120)
class CredentialsTest {
    private static final String V1 = "client.authentication.k8s.io/v1";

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
    void aPluginMayWarnAndIsToldWhatItIsAskedFor() throws Exception {
        ApiClient client = withPlugin("provideClusterInfo: true, args: ['a b'], env: [{name: ROLE, value: node}]", """
                echo 'Warning: a newer version is available' >&2
                printf '%s' "$KUBERNETES_EXEC_INFO" >"${0%/*}/info"
                answer "{\\"token\\": \\"$ROLE-$#\\"}"
                """);

        assertThat(authorizationOf(client)).isEqualTo("Bearer node-1");
        assertThat(JsonMapper.shared().readTree(folder.resolve("info")))
                .isEqualTo(JsonMapper.shared().readTree("""
                        {"kind": "ExecCredential", "apiVersion": "%s", "spec": {"interactive": false,
                         "cluster": {"server": "%s", "config": {"audience": "nodes"}}}}""".formatted(V1, url())));
    }

    @Test
    void aPluginsTokenIsKeptUntilTheServerRejectsIt() throws Exception {
        ApiClient client = withPlugin("", "answer \"{\\\"token\\\": \\\"run-$run\\\"}\"");
        assertThat(List.of(authorizationOf(client), authorizationOf(client))).containsOnly("Bearer run-1");

        server.enqueue(refusal(401, "Unauthorized").build());
        assertThatThrownBy(() -> client.get("/", JsonNode.class)).isInstanceOf(ApiException.class);
        server.takeRequest();

        assertThat(authorizationOf(client)).isEqualTo("Bearer run-2");
    }

    @ParameterizedTest
    @CsvSource({"2020-01-01T00:00:00Z, run-2", "2120-01-01T02:00:00+02:00, run-1"})
    void aPluginsTokenIsKeptUntilItExpires(String expiry, String second) throws Exception {
        ApiClient client = withPlugin("", "answer \"{token: run-$run, expirationTimestamp: '%s'}\"".formatted(expiry));

        assertThat(authorizationOf(client)).isEqualTo("Bearer run-1");
        assertThat(authorizationOf(client)).isEqualTo("Bearer " + second);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "echo no login >&2; exit 3 | it exited with 3: no login",
                "echo secret-token | its output is not an ExecCredential",
                "echo '{secret-token' | its output is not an ExecCredential",
                "answer {} | must hold a token, or a certificate with its key",
                "answer '{clientKeyData: secret-token}' | must hold a token, or a certificate with its key",
                "echo '{kind: ExecCredential, apiVersion: v0}' | the kubeconfig asks for " + V1
            })
    void aPluginThatFailsIsNamedWithTheCauseAndNoSecret(String script, String cause) throws Exception {
        ApiClient client = withPlugin("installHint: install it from the wiki", script);

        assertThatThrownBy(() -> client.get("/", JsonNode.class))
                .hasMessageContainingAll(folder + "/plugin gave no credential", cause, "install it from the wiki")
                .hasMessageNotContaining("secret-token");
        assertThat(server.getRequestCount()).isZero();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "token: plain | Bearer plain",
                "username: a, password: b | Basic YTpi",
                "auth-provider: {name: oidc, config: {id-token: signed}} | Bearer signed",
                "token: first, exec: {command: 'false', apiVersion: " + V1 + "} | Bearer first"
            })
    void aUserPresentsWhatTheKubeconfigGives(String user, String authorization) throws Exception {
        assertThat(authorizationOf(TestClients.of(folder, "server: '" + url() + "'", user)))
                .isEqualTo(authorization);
    }

    @Test
    void aUserMayImpersonateAnother() throws Exception {
        server.enqueue(json("{}"));

        TestClients.of(folder, "server: '" + url() + "'", "as: b, as-groups: [c, d], as-user-extra: {a/b: [e]}")
                .get("/", JsonNode.class);

        Headers headers = server.takeRequest().getHeaders();
        assertThat(headers.values("Impersonate-User")).containsExactly("b");
        assertThat(headers.values("Impersonate-Group")).containsExactly("c", "d");
        assertThat(headers.values("Impersonate-Extra-a%2Fb")).containsExactly("e");
    }

    @Test
    void aTokenFileIsReadAnewOrItsFaultIsNamed() throws Exception {
        Path token = Files.writeString(folder.resolve("token"), "first\r\n");
        ApiClient client = TestClients.of(folder, "server: '" + url() + "'", "tokenFile: token");
        assertThat(authorizationOf(client)).isEqualTo("Bearer first");

        Files.writeString(token, "second");
        assertThat(authorizationOf(client)).isEqualTo("Bearer second");
        Files.delete(token);
        assertThat(authorizationOf(client)).isEqualTo("Bearer second");

        assertThatThrownBy(() -> new TokenFile(Files.writeString(token, "\uFEFFa")))
                .hasMessageContaining("byte order mark");
        assertThatThrownBy(() -> new TokenFile(Files.writeString(token, "x".repeat(70_000))))
                .hasMessageContaining("larger than 64 KiB");
    }

    @ParameterizedTest
    @ValueSource(strings = {"users:", "ole"})
    void aStartWaitsForTheEndOfAKubeconfig(String firstMissing) throws Exception {
        String text = """
                current-context: a
                contexts: [{name: a, context: {cluster: a, user: a}}]
                clusters: [{name: a, cluster: {server: a}}]
                users:
                - name: a
                  user:
                    token: whole
                """;
        Path file = folder.resolve("kubeconfig");
        int cut = text.lastIndexOf(firstMissing);
        FutureTask<RestConfig> start = new FutureTask<>(() -> new Kubeconfig(file, Optional.empty()).withUser());
        try (OutputStream writer = Files.newOutputStream(file)) {
            writer.write(text.substring(0, cut).getBytes(UTF_8));
            Thread.ofPlatform().start(start);
            await().during(Duration.ofSeconds(1)).until(() -> !start.isDone());
            writer.write(text.substring(cut).getBytes(UTF_8));
        }

        assertThat(start.get().credentials().current().authorization()).hasValue("Bearer whole");
    }

    /** The script may use {@code $run}, which counts from 1, and {@code answer STATUS}. */
    private ApiClient withPlugin(String fields, String script) throws IOException {
        Path plugin = Files.writeString(folder.resolve("plugin"), """
                #!/bin/sh
                echo >>"$0.runs"
                run=$(wc -l <"$0.runs")
                answer() { echo "{\\"kind\\": \\"ExecCredential\\", \\"apiVersion\\": \\"%s\\", \\"status\\": $1}"; }
                %s
                """.formatted(V1, script));
        Files.setPosixFilePermissions(plugin, PosixFilePermissions.fromString("rwx------"));
        return TestClients.of(
                folder,
                "server: '%s', extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: nodes}}]"
                        .formatted(url()),
                "exec: {command: ./plugin, apiVersion: %s, %s}".formatted(V1, fields));
    }

    private String url() {
        return "http://127.0.0.1:" + server.getPort();
    }

    private String authorizationOf(ApiClient client) throws IOException, InterruptedException {
        server.enqueue(json("{}"));
        client.get("/", JsonNode.class);
        return server.takeRequest().getHeaders().get("Authorization");
    }
}

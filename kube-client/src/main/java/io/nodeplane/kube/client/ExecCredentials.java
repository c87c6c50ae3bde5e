package io.nodeplane.kube.client;

import static io.nodeplane.document.Unset.or;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import io.nodeplane.document.YamlFile;
import java.io.IOException;
import java.net.URI;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The credential that a kubeconfig's {@code exec} plugin prints. It is kept until it expires, or the server rejects it. */
final class ExecCredentials implements Credentials {
    static final List<String> API_VERSIONS =
            List.of("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1");

    private static final Logger log = LoggerFactory.getLogger(ExecCredentials.class);
    private static final String KIND = "ExecCredential";
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    /** The kubeconfig's {@code user.exec}. */
    record Config(
            @Nullable String apiVersion,
            @Nullable String command,
            @Nullable List<String> args,
            @Nullable List<Variable> env,
            @Nullable String installHint,
            @Nullable Boolean provideClusterInfo,
            @Nullable String interactiveMode) {}

    record Variable(@Nullable String name, @Nullable String value) {}

    /** The value of {@code KUBERNETES_EXEC_INFO}. */
    private record ExecInfo(String kind, String apiVersion, Spec spec) {}

    @JsonInclude(JsonInclude.Include.NON_NULL)
    private record Spec(@Nullable ClusterInfo cluster, boolean interactive) {}

    @JsonInclude(JsonInclude.Include.NON_DEFAULT)
    private record ClusterInfo(
            String server,
            @JsonProperty("tls-server-name") String tlsServerName,
            @JsonProperty("insecure-skip-tls-verify") boolean insecure,
            @JsonProperty("certificate-authority-data") String authority,
            @JsonProperty("proxy-url") String proxy,
            @JsonProperty("disable-compression") boolean uncompressed,
            @Nullable JsonNode config) {}

    private record Cached(Credential credential, Instant expiry) {}

    private final Config config;
    private final String program;
    private final RestConfig.Server server;
    private final @Nullable JsonNode clusterConfig;
    private @Nullable Cached cached;

    /** The cluster's config is its {@code client.authentication.k8s.io/exec} extension. */
    ExecCredentials(Config config, String program, RestConfig.Server server, @Nullable JsonNode clusterConfig) {
        this.config = config;
        this.program = program;
        this.server = server;
        this.clusterConfig = clusterConfig;
    }

    @Override
    public synchronized Credential current() throws IOException {
        if (cached == null || !Instant.now().isBefore(cached.expiry())) {
            try {
                cached = parse(run());
            } catch (IOException e) {
                String hint = or(config.installHint(), "").strip();
                throw new IOException(
                        "the credential plugin " + program + " gave no credential: " + e.getMessage()
                                + (hint.isEmpty() ? "" : "; " + hint),
                        e);
            }
        }
        return cached.credential();
    }

    @Override
    public synchronized void rejected(Credential credential) {
        if (cached != null && cached.credential().equals(credential)) {
            cached = null;
        }
    }

    private String run() throws IOException {
        Map<String, String> environment = new HashMap<>();
        requireNonNullElse(config.env(), List.<Variable>of())
                .forEach(variable -> environment.put(or(variable.name(), ""), or(variable.value(), "")));
        Spec spec = new Spec(Boolean.TRUE.equals(config.provideClusterInfo()) ? clusterInfo() : null, false);
        environment.put(
                "KUBERNETES_EXEC_INFO",
                JsonMapper.shared().writeValueAsString(new ExecInfo(KIND, or(config.apiVersion(), ""), spec)));
        CredentialProgram.Output output = new CredentialProgram(
                        program, requireNonNullElse(config.args(), List.of()), environment, TIMEOUT)
                .run("");
        if (!output.stderr().isEmpty()) {
            log.info("The credential plugin {} says: {}", program, output.stderr());
        }
        return output.stdout();
    }

    private ClusterInfo clusterInfo() throws IOException {
        return new ClusterInfo(
                server.url().toString(),
                server.tlsServerName(),
                server.insecure(),
                Base64.getEncoder()
                        .encodeToString(server.authority().read().orElse("").getBytes(ISO_8859_1)),
                server.proxy().map(URI::toString).orElse(""),
                !server.compression(),
                clusterConfig);
    }

    private Cached parse(String output) throws IOException {
        Document answer = documentOf(output);
        if (!answer.text("apiVersion").equals(config.apiVersion())) {
            throw new IOException("it answers in the version \"" + answer.text("apiVersion")
                    + "\", but the kubeconfig asks for " + config.apiVersion());
        }
        String token = answer.text("status.token").strip();
        String certificate = answer.text("status.clientCertificateData");
        String key = answer.text("status.clientKeyData");
        if (certificate.isEmpty() != key.isEmpty() || (token.isEmpty() && key.isEmpty())) {
            throw new IOException("its status must hold a token, or a certificate with its key");
        }
        if (!token.isEmpty() && !TokenFile.isToken(token)) {
            throw new IOException("its token is not one word of ASCII");
        }
        Credential credential = new Credential(
                token.isEmpty() ? Optional.empty() : Optional.of("Bearer " + token),
                key.isEmpty() ? Optional.empty() : Optional.of(certificate + "\n" + key));
        String expiry = answer.text("status.expirationTimestamp");
        try {
            return new Cached(credential, expiry.isEmpty() ? Instant.MAX : Instant.parse(expiry));
        } catch (DateTimeException e) {
            throw new IOException("its expirationTimestamp \"" + expiry + "\" is not an RFC 3339 time", e);
        }
    }

    private static Document documentOf(String output) throws IOException {
        String problem = "its output is not an " + KIND;
        try {
            return YamlFile.read("the output", output.getBytes(UTF_8)).stream()
                    .filter(document -> document.text("kind").equals(KIND))
                    .findFirst()
                    .orElseThrow(() -> new IOException(problem));
        } catch (DocumentException _) {
            throw new IOException(problem); // The parser's message could quote a secret.
        }
    }
}

package io.nodeplane.agent.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.host.SecretFile;
import io.nodeplane.agent.task.Failures;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.agent.time.Times;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateParsingException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What port 10250 presents: the operator's files, or else a cluster-signed certificate, or else a self-signed one. */
public final class ServingCertificate {
    private static final Logger log = LoggerFactory.getLogger(ServingCertificate.class);
    private static final Duration CHECK_PERIOD = Duration.ofSeconds(10);

    private final AgentSettings.Certificates settings;
    private final String nodeName;
    private final Supplier<List<String>> addresses;
    private final Optional<ApiClient> signer;
    private final RotationDeadline renewal = RotationDeadline.atRandom();
    private volatile Optional<Identity> current = Optional.empty();

    /** Reads the operator's files, if any. */
    public ServingCertificate(
            AgentSettings.Certificates settings,
            String nodeName,
            Supplier<List<String>> addresses,
            Optional<ApiClient> api)
            throws IOException {
        this.settings = settings;
        this.nodeName = nodeName;
        this.addresses = addresses;
        this.signer = api.filter(
                _ -> settings.requestServing() && settings.servingCertificate().isEmpty());
        if (settings.servingCertificate().isPresent()) {
            readSupplied();
        }
    }

    public boolean needsTheApi() {
        return signer.isPresent();
    }

    public void start(PrometheusRegistry registry) {
        Loop.Step ownPair =
                signer.isPresent() ? measured(this::keepSigned, new Meters(registry)) : this::keepSelfSigned;
        Loop.Step step = settings.servingCertificate().isPresent() ? this::readSupplied : ownPair;
        new Loop("get a serving certificate", step).start();
    }

    /** Empty until a certificate is available. */
    public Optional<Identity> current() {
        return current;
    }

    private Loop.Step measured(Loop.Step step, Meters meters) {
        meters.gauge(
                "kubelet_certificate_manager_server_ttl_seconds",
                "Time until the serving certificate expires",
                sample -> current.ifPresent(identity -> sample.call((double)
                        Duration.between(Instant.now(), identity.expiry()).toSeconds())));
        return Loop.countingFailures(
                meters.gauge("kubelet_server_expiration_renew_errors", "Failed requests for a serving certificate")
                        ::inc,
                step);
    }

    private Duration readSupplied() throws IOException {
        current = Optional.of(read(
                settings.servingCertificate().orElseThrow(),
                settings.servingKey().orElseThrow()));
        return CHECK_PERIOD;
    }

    private Duration keepSigned() throws IOException, InterruptedException {
        IdentityStore store = IdentityStore.server(settings.folder());
        current = current.or(store::read);
        Optional<Duration> remaining = current.filter(this::namesThisNode).flatMap(renewal::remaining);
        if (remaining.isPresent() || addresses.get().isEmpty()) {
            return Times.min(remaining.orElse(CHECK_PERIOD), CHECK_PERIOD);
        }
        Identity issued =
                CertificateRequester.ofServer(signer.orElseThrow(), nodeName).obtain(hosts());
        store.write(issued);
        current = Optional.of(issued);
        log.info("The node has a new serving certificate, valid until {}", issued.expiry());
        return namesThisNode(issued) ? RotationDeadline.PAUSE : Duration.ofMinutes(10);
    }

    private Duration keepSelfSigned() throws IOException {
        Path certificate = settings.folder().resolve("kubelet.crt");
        Path key = settings.folder().resolve("kubelet.key");
        if (current.isEmpty() && Files.exists(certificate) && Files.exists(key)) {
            try {
                current = Optional.of(read(certificate, key));
            } catch (IOException e) {
                log.warn("Replacing {}", e.getMessage());
            }
        }
        Optional<Duration> remaining = current.flatMap(renewal::remaining);
        if (remaining.isEmpty()) {
            Identity made = Pkix.selfSigned(nodeName, hosts());
            current = Optional.of(made);
            // Delete the certificate first, so that a crash cannot leave it beside a key that is not its own.
            Files.deleteIfExists(certificate);
            SecretFile.write(key, made.keyPem());
            SecretFile.write(certificate, made.chainPem());
        }
        return remaining.orElse(RotationDeadline.PAUSE);
    }

    private static Identity read(Path certificate, Path key) throws IOException {
        try {
            return Identity.parse(Files.readString(certificate, ISO_8859_1) + Files.readString(key, ISO_8859_1));
        } catch (IOException e) {
            throw new IOException(certificate + " and " + key + ": " + Failures.describe(e), e);
        }
    }

    private List<String> hosts() {
        return Stream.concat(Stream.of(nodeName), addresses.get().stream()).toList();
    }

    private boolean namesThisNode(Identity identity) {
        try {
            Set<String> named = Stream.ofNullable(identity.chain().getFirst().getSubjectAlternativeNames())
                    .flatMap(Collection::stream)
                    .map(name -> String.valueOf(name.get(1)))
                    .collect(toSet());
            return named.contains(nodeName)
                    && addresses.get().stream()
                            .map(host -> Pkix.isIp(host)
                                    ? InetAddress.ofLiteral(host).getHostAddress()
                                    : host)
                            .allMatch(named::contains);
        } catch (CertificateParsingException _) {
            return false;
        }
    }
}

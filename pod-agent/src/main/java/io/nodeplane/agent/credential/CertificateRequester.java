package io.nodeplane.agent.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequest;
import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequestCondition;
import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequestSpec;
import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequestStatus;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ApiException;
import io.nodeplane.kube.retry.Backoff;
import java.io.IOException;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Has the cluster sign a new key, by a CertificateSigningRequest. */
record CertificateRequester(ApiClient api, String nodeName, String signer, String usage) {
    private static final Logger log = LoggerFactory.getLogger(CertificateRequester.class);
    static final String CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client-kubelet";
    static final String REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
    private static final Backoff POLLS = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(5));

    /** A denied request is not made again at once, or an operator who denies it would see it come straight back. */
    private static final Duration AFTER_DENIAL = Duration.ofMinutes(1);

    static CertificateRequester ofClient(ApiClient api, String nodeName) {
        return new CertificateRequester(api, nodeName, CLIENT_SIGNER, "client auth");
    }

    static CertificateRequester ofServer(ApiClient api, String nodeName) {
        return new CertificateRequester(api, nodeName, "kubernetes.io/kubelet-serving", "server auth");
    }

    /** Waits for as long as the request is pending. */
    Identity obtain(List<String> hosts) throws IOException, InterruptedException {
        KeyPair key = Pkix.newKey();
        CertificateSigningRequest request = new CertificateSigningRequest();
        request.setMetadata(new ObjectMeta());
        request.getMetadata().setGenerateName("csr-");
        request.setSpec(new CertificateSigningRequestSpec());
        request.getSpec().setSignerName(signer);
        request.getSpec().setUsages(List.of("digital signature", usage));
        request.getSpec()
                .setRequest(Base64.getEncoder()
                        .encodeToString(Pkix.request(key, nodeName, hosts).getBytes(ISO_8859_1)));
        String name = api.post(REQUESTS, request, CertificateSigningRequest.class)
                .getMetadata()
                .getName();
        log.info("Waiting for the CertificateSigningRequest {}, for {}", name, usage);
        for (int polls = 1; ; polls++) {
            Thread.sleep(POLLS.after(polls));
            CertificateSigningRequestStatus status = poll(name);
            Optional<CertificateSigningRequestCondition> refusal = status.getConditions().stream()
                    .filter(condition -> Set.of("Denied", "Failed").contains(condition.getType()))
                    .findFirst();
            if (refusal.isPresent()) {
                log.warn(
                        "The CertificateSigningRequest {} is refused: {}",
                        name,
                        requireNonNullElse(refusal.get().getMessage(), "no reason is given"));
                Thread.sleep(AFTER_DENIAL);
                throw new IOException("the CertificateSigningRequest " + name + " was denied or has failed");
            }
            if (!requireNonNullElse(status.getCertificate(), "").isEmpty()) {
                List<X509Certificate> chain = Identity.certificates(
                        new String(Base64.getDecoder().decode(status.getCertificate()), ISO_8859_1));
                if (chain.isEmpty() || !chain.getFirst().getPublicKey().equals(key.getPublic())) {
                    throw new IOException("the certificate of " + name + " is not for our key");
                }
                return new Identity(chain, key.getPrivate());
            }
        }
    }

    /** Keeps polling through an outage: the request is still pending, and a second one would need approving too. */
    private CertificateSigningRequestStatus poll(String name) throws IOException, InterruptedException {
        try {
            return requireNonNullElseGet(
                    api.get(REQUESTS + ApiClient.path("/%s", name), CertificateSigningRequest.class)
                            .getStatus(),
                    CertificateSigningRequestStatus::new);
        } catch (IOException e) {
            if (e instanceof ApiException answer && !answer.isOutage()) {
                throw e;
            }
            return new CertificateSigningRequestStatus();
        }
    }
}

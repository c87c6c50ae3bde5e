package io.nodeplane.it.node;

import static io.nodeplane.it.node.Patience.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequest;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.nodeplane.lab.node.NodeCluster;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/**
 * Answers certificate requests, the first of each kind with a certificate that soon expires. The controller
 * manager's signer backdates by five minutes, so with it a short lifetime would be mostly over at the start.
 */
final class Signer implements AutoCloseable {
    /** A node may ask as late as at 90% of it, and is locked out unless the answer comes in the rest. */
    private static final Duration FIRST_LIFETIME = Duration.ofSeconds(70);

    private static final Duration LATER_LIFETIME = Duration.ofHours(1);
    private static final String SERVING = "kubernetes.io/kubelet-serving";

    private final NodeCluster cluster;
    private final SharedIndexInformer<CertificateSigningRequest> requests;
    private final List<Instant> clientExpiries = new CopyOnWriteArrayList<>();
    private final List<Instant> servingExpiries = new CopyOnWriteArrayList<>();

    Signer(NodeCluster cluster) {
        this.cluster = cluster;
        requests = cluster.api()
                .certificates()
                .v1()
                .certificateSigningRequests()
                .inform(new ResourceEventHandler<>() {
                    @Override
                    public void onAdd(CertificateSigningRequest request) {
                        answer(request);
                    }

                    @Override
                    public void onUpdate(CertificateSigningRequest before, CertificateSigningRequest request) {
                        answer(request);
                    }

                    @Override
                    public void onDelete(CertificateSigningRequest request, boolean finalStateUnknown) {}
                });
    }

    /** When the first certificates of both kinds will have expired. */
    Instant endOfTheFirstCertificates() {
        eventually(() -> assertThat(List.of(clientExpiries, servingExpiries)).noneMatch(List::isEmpty));
        return Stream.of(clientExpiries.getFirst(), servingExpiries.getFirst())
                .max(Comparator.naturalOrder())
                .orElseThrow();
    }

    int issued() {
        return clientExpiries.size() + servingExpiries.size();
    }

    @Override
    public void close() {
        requests.close();
    }

    private void answer(CertificateSigningRequest request) {
        boolean serving = request.getSpec().getSignerName().equals(SERVING);
        boolean approved = request.getStatus() != null
                && !request.getStatus().getConditions().isEmpty();
        if (approved && request.getStatus().getCertificate() == null) {
            sign(request, serving);
        } else if (!approved && serving) {
            // The controller manager approves a well-formed request for a client certificate, but never this kind.
            cluster.api()
                    .certificates()
                    .v1()
                    .certificateSigningRequests()
                    .resource(request)
                    .approve();
        }
    }

    private void sign(CertificateSigningRequest request, boolean serving) {
        List<Instant> expiries = serving ? servingExpiries : clientExpiries;
        Instant expiry = Instant.now().plus(expiries.isEmpty() ? FIRST_LIFETIME : LATER_LIFETIME);
        String pem = new String(Base64.getDecoder().decode(request.getSpec().getRequest()), UTF_8);
        String certificate = cluster.plane().authority().sign(pem, serving ? "serverAuth" : "clientAuth", expiry);
        expiries.add(expiry);
        cluster.api().resource(request).editStatus(current -> {
            current.getStatus().setCertificate(Base64.getEncoder().encodeToString(certificate.getBytes(UTF_8)));
            return current;
        });
    }
}

package io.nodeplane.agent.credential;

import io.nodeplane.agent.task.Job;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets the node its first certificate with the bootstrap credential, and later ones with the certificate itself.
 *
 * <p>It only writes the store. The API clients notice the new file by themselves.
 *
 * @param bootstrap also the way back for a node that was off until its certificate expired
 * @param onIssued called after each new certificate is stored
 */
record ClientCertificate(
        IdentityStore store,
        String nodeName,
        ApiClient node,
        Optional<ApiClient> bootstrap,
        boolean rotate,
        Job.Work onIssued) {
    private static final Logger log = LoggerFactory.getLogger(ClientCertificate.class);

    void start(PrometheusRegistry registry) {
        new Meters(registry)
                .gauge(
                        "kubelet_certificate_manager_client_ttl_seconds",
                        "Time until the client certificate expires",
                        sample -> store.read()
                                .map(identity -> Duration.between(Instant.now(), identity.expiry()))
                                .ifPresent(left -> sample.call((double) left.toSeconds())));
        RotationDeadline renewal = RotationDeadline.atRandom();
        Gauge errors = new Meters(registry)
                .gauge(
                        "kubelet_certificate_manager_client_expiration_renew_errors",
                        "Failed requests for a client certificate");
        new Loop("get a client certificate", Loop.countingFailures(errors::inc, () -> step(renewal))).start();
    }

    private Duration step(RotationDeadline renewal) throws IOException, InterruptedException {
        Optional<Identity> valid =
                store.read().filter(identity -> identity.expiry().isAfter(Instant.now()));
        if (valid.isPresent() && !rotate) {
            return Loop.WHEN_WOKEN;
        }
        Optional<Duration> remaining = valid.flatMap(renewal::remaining);
        if (remaining.isPresent()) {
            return remaining.get();
        }
        Identity issued = CertificateRequester.ofClient(valid.isPresent() ? node : bootstrap.orElse(node), nodeName)
                .obtain(List.of());
        store.write(issued);
        onIssued.run();
        log.info("The node has a new client certificate, valid until {}", issued.expiry());
        return RotationDeadline.PAUSE;
    }
}

package io.nodeplane.agent.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequest;
import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequestCondition;
import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequestSpec;
import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequestStatus;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.node.NodeRegistration;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ApiException;
import io.nodeplane.kube.informer.ObjectCache;
import io.nodeplane.kube.informer.Resource;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Approves the certificate that a DaemonSet's pod on the machine {@code M} asks for, if it is for the Node {@code M-plane}.
 *
 * <p>Kubernetes' own approver would give that service account any Node's certificate. The machine's name comes from the
 * pod's token, which the API server has checked and the pod cannot alter.
 */
public final class SecondNodeApprover {
    private static final Logger log = LoggerFactory.getLogger(SecondNodeApprover.class);
    private static final String MACHINE_CLAIM = "authentication.kubernetes.io/node-name";
    private static final String SUFFIX = "-plane";

    private final ApiClient api;
    private final String user;
    private final Loop loop = new Loop("answer the signing requests", this::answerAll);
    private final ObjectCache<CertificateSigningRequest> requests;

    /** The user is the DaemonSet's service account. Anyone else's requests are left alone. */
    public SecondNodeApprover(ApiClient api, String user) {
        this.api = api;
        this.user = user;
        requests = new ObjectCache<>(
                api,
                Resource.at(CertificateRequester.REQUESTS)
                        .withField("spec.signerName", CertificateRequester.CLIENT_SIGNER),
                Requests.codec(CertificateSigningRequest.class, request -> request),
                loop::wake);
    }

    public void start() {
        loop.start();
        requests.start();
    }

    /** The second Node of the requester's machine, if the request is for that Node's certificate and no other. */
    static Optional<String> entitlement(CertificateSigningRequestSpec request) {
        List<String> machines = request.getExtra().getOrDefault(MACHINE_CLAIM, List.of());
        String pem = new String(Base64.getDecoder().decode(request.getRequest()), ISO_8859_1);
        return machines.size() == 1
                ? Optional.of(machines.getFirst() + SUFFIX).filter(node -> Pkix.isRequestOf(node, pem))
                : Optional.empty();
    }

    private Duration answerAll() throws IOException, InterruptedException {
        Optional<IOException> failure = Optional.empty();
        for (CertificateSigningRequest request : requests.values()) {
            if (user.equals(request.getSpec().getUsername())
                    && (request.getStatus() == null
                            || request.getStatus().getConditions().isEmpty())) {
                try {
                    answer(Json.copy(request, CertificateSigningRequest.class));
                } catch (IOException e) {
                    failure = Optional.of(e);
                }
            }
        }
        if (failure.isPresent()) {
            throw failure.get();
        }
        return Loop.WHEN_WOKEN;
    }

    private void answer(CertificateSigningRequest request) throws IOException, InterruptedException {
        Optional<String> node = entitlement(request.getSpec());
        CertificateSigningRequestCondition verdict;
        if (node.isEmpty()) {
            verdict = verdict(
                    "Denied", "a pod may ask only for the Node that has its own machine's name, followed by " + SUFFIX);
        } else if (isAMachine(node.get())) {
            verdict = verdict("Denied", node.get() + " is a machine's own Node");
        } else {
            verdict = verdict("Approved", "asked for by a pod on the machine of " + node.get());
        }
        String name = request.getMetadata().getName();
        request.setStatus(new CertificateSigningRequestStatus(null, List.of(verdict)));
        var _ = api.put(
                CertificateRequester.REQUESTS + ApiClient.path("/%s/approval", name),
                request,
                CertificateSigningRequest.class);
        log.info("{} {}: {}", verdict.getType(), name, verdict.getMessage());
    }

    private boolean isAMachine(String node) throws IOException, InterruptedException {
        try {
            return !api.get(ApiClient.path("/api/v1/nodes/%s", node), Node.class)
                    .getMetadata()
                    .getLabels()
                    .containsKey(NodeRegistration.PROVIDER_KEY);
        } catch (ApiException e) {
            if (e.isNotFound()) {
                return false;
            }
            throw e;
        }
    }

    private static CertificateSigningRequestCondition verdict(String type, String message) {
        CertificateSigningRequestCondition condition = new CertificateSigningRequestCondition();
        condition.setType(type);
        condition.setStatus("True");
        condition.setReason("SecondNode");
        condition.setMessage(message);
        return condition;
    }
}

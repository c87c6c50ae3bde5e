package io.nodeplane.agent.image;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.config.CredentialProvider;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * What a credential provider is told of a pod's service account.
 *
 * @param cacheScope equal for the pods that may share the provider's answer
 */
record PodAccount(String cacheScope, Map<String, String> annotations, TokenSource token) {
    static final PodAccount NONE = new PodAccount("", Map.of(), () -> "");

    /** A token is asked for only when the provider is run. */
    @FunctionalInterface
    interface TokenSource {
        String get() throws IOException, InterruptedException;
    }

    /** Empty if the provider is not to be asked for this pod. */
    static Optional<PodAccount> of(NodePod pod, CredentialProvider.TokenAttributes wanted, Optional<ApiClient> api)
            throws IOException, InterruptedException {
        String name = requireNonNullElse(pod.spec().getServiceAccountName(), "");
        if (name.isEmpty() || api.isEmpty()) {
            return wanted.requiresServiceAccount() ? Optional.empty() : Optional.of(NONE);
        }
        ObjectMeta account = api.get()
                .get(
                        ApiClient.path("/api/v1/namespaces/%s/serviceaccounts/%s", pod.namespace(), name),
                        ServiceAccount.class)
                .getMetadata();
        Map<String, String> annotations = new TreeMap<>(account.getAnnotations());
        if (!annotations.keySet().containsAll(wanted.requiredAnnotations())) {
            return Optional.empty();
        }
        annotations
                .keySet()
                .removeIf(key -> !wanted.requiredAnnotations().contains(key)
                        && !wanted.optionalAnnotations().contains(key));
        String owner = wanted.cachedForEachToken() ? pod.uid() : account.getUid();
        return Optional.of(new PodAccount(
                owner + Json.write(annotations),
                annotations,
                () -> Requests.requestToken(api.get(), pod, wanted.audience(), null)
                        .getToken()));
    }
}

package io.nodeplane.cri.image;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.nodeplane.agent.api.Requests;
import io.nodeplane.agent.config.CredentialProvider;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Job;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * What a credential provider is told of a pod's service account.
 *
 * @param cacheScope equal for the pods that may share the provider's answer
 * @param token asked for only when the provider is run
 */
record PodAccount(String cacheScope, Map<String, String> annotations, Job.Call<String> token) {
    static final PodAccount NONE = new PodAccount("", Map.of(), () -> "");

    /** Empty if the provider is not to be asked for this pod. */
    static Optional<PodAccount> of(NodePod pod, CredentialProvider.TokenAttributes wanted, Optional<ApiClient> api)
            throws IOException, InterruptedException {
        String name = requireNonNullElse(pod.spec().getServiceAccountName(), "");
        if (name.isEmpty() || api.isEmpty()) {
            return wanted.requiresServiceAccount() ? Optional.empty() : Optional.of(NONE);
        }
        ApiClient client = api.get();
        var path = ApiClient.path("/api/v1/namespaces/%s/serviceaccounts/%s", pod.namespace(), name);
        ObjectMeta account = client.get(path, ServiceAccount.class).getMetadata();
        Map<String, String> annotations = new TreeMap<>(account.getAnnotations());
        if (!annotations.keySet().containsAll(wanted.requiredAnnotations())) {
            return Optional.empty();
        }
        annotations
                .keySet()
                .removeIf(key -> !wanted.requiredAnnotations().contains(key)
                        && !wanted.optionalAnnotations().contains(key));
        String owner = wanted.cachedForEachToken() ? pod.uid() : account.getUid();
        Job.Call<String> token = () ->
                Requests.requestToken(client, pod, wanted.audience(), null).getToken();
        return Optional.of(new PodAccount(owner + Json.write(annotations), annotations, token));
    }
}

package io.nodeplane.agent.api;

import io.fabric8.kubernetes.api.model.DeleteOptions;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Preconditions;
import io.fabric8.kubernetes.api.model.authentication.BoundObjectReference;
import io.fabric8.kubernetes.api.model.authentication.TokenRequest;
import io.fabric8.kubernetes.api.model.authentication.TokenRequestSpec;
import io.fabric8.kubernetes.api.model.authentication.TokenRequestStatus;
import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.kube.client.ApiClient;
import io.nodeplane.kube.client.ApiException;
import io.nodeplane.kube.informer.Codec;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** The requests, and the facts about their answers, that several parts of the agent share. */
public final class Requests {
    private Requests() {}

    public static String podPath(ObjectMeta pod) {
        return ApiClient.path("/api/v1/namespaces/%s/pods/%s", pod.getNamespace(), pod.getName());
    }

    /** Removes the pod at once, unless it is gone or its name has passed to another. */
    public static void deletePod(ApiClient api, ObjectMeta pod) throws IOException, InterruptedException {
        DeleteOptions options = new DeleteOptions();
        options.setGracePeriodSeconds(0L);
        options.setPreconditions(new Preconditions(null, pod.getUid()));
        try {
            api.delete(podPath(pod), options);
        } catch (ApiException e) {
            if (!e.isNotFound() && !e.isConflict()) {
                throw e;
            }
        }
    }

    /** A token of the pod's service account that ends with the pod. An empty audience is the API server's. */
    public static TokenRequestStatus requestToken(ApiClient api, NodePod pod, String audience, @Nullable Long seconds)
            throws IOException, InterruptedException {
        TokenRequestSpec spec = new TokenRequestSpec();
        spec.setBoundObjectRef(new BoundObjectReference("v1", "Pod", pod.name(), pod.uid()));
        spec.setExpirationSeconds(seconds);
        if (!audience.isEmpty()) {
            spec.setAudiences(List.of(audience));
        }
        TokenRequest request = new TokenRequest();
        request.setSpec(spec);
        String path = ApiClient.path(
                "/api/v1/namespaces/%s/serviceaccounts/%s/token",
                pod.namespace(), pod.spec().getServiceAccountName());
        return api.post(path, request, TokenRequest.class).getStatus();
    }

    /** Versions are meant to be opaque, so a wrong answer here must cost no more than a conflict. */
    public static boolean isNewer(HasMetadata a, HasMetadata b) {
        String first = a.getMetadata().getResourceVersion();
        String second = b.getMetadata().getResourceVersion();
        return first.length() == second.length() ? first.compareTo(second) > 0 : first.length() > second.length();
    }

    /** Reads each object of an informer as one of fabric8's classes, and keeps only what the function makes of it. */
    public static <T, V> Codec<V> codec(Class<T> type, Function<T, V> keep) {
        return object -> {
            if (object.path("metadata") instanceof ObjectNode metadata) {
                metadata.remove("managedFields");
            }
            return keep.apply(Json.MAPPER.treeToValue(object, type));
        };
    }
}

package io.nodeplane.cri.container;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.node.v1.RuntimeClass;
import io.nodeplane.agent.admission.RuntimeFeatures;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.cri.runtime.RuntimeHealth;
import io.nodeplane.kube.client.ApiClient;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Finds the runtime's handler that a pod's RuntimeClass names, and what it offers. */
public record RuntimeHandlers(Optional<ApiClient> api, Supplier<RuntimeHealth> runtime) {
    /** Empty for the default. */
    public String nameFor(NodePod pod) throws IOException, InterruptedException {
        String name = requireNonNullElse(pod.spec().getRuntimeClassName(), "");
        if (name.isEmpty()) {
            return "";
        }
        ApiClient server =
                api.orElseThrow(() -> new IOException("there is no API server to read the RuntimeClass from"));
        return server.get(ApiClient.path("/apis/node.k8s.io/v1/runtimeclasses/%s", name), RuntimeClass.class)
                .getHandler();
    }

    RuntimeFeatures all() {
        return runtime.get().features();
    }

    /** It may ask the API server, so call it only for a pod that needs the feature. */
    boolean offer(NodePod pod, Predicate<RuntimeFeatures.Handler> feature) throws IOException, InterruptedException {
        return all().mayOffer(pod, feature) && feature.test(all().of(nameFor(pod)));
    }
}

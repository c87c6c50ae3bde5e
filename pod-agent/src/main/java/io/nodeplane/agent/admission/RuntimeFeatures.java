package io.nodeplane.agent.admission;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.agent.spec.NodePod;
import java.util.Map;
import java.util.function.Predicate;

/**
 * What the runtime offers beyond the basics. containerd says so from version 2.
 *
 * @param handlers by name. The default one has the empty name
 */
public record RuntimeFeatures(Map<String, Handler> handlers, boolean supplementalGroupsPolicy) {
    public static final RuntimeFeatures NONE = new RuntimeFeatures(Map.of(), false);

    /** For a check that knows no runtime. */
    public static final RuntimeFeatures ALL = new RuntimeFeatures(Map.of("", new Handler(true, true)), true);

    public record Handler(boolean recursiveReadOnlyMounts, boolean userNamespaces) {}

    public Handler of(String handler) {
        return handlers.getOrDefault(handler, new Handler(false, false));
    }

    /** Whether the pod's handler may have the feature. That of a RuntimeClass is not known without asking the API. */
    public boolean mayOffer(NodePod pod, Predicate<Handler> feature) {
        return requireNonNullElse(pod.spec().getRuntimeClassName(), "").isEmpty()
                ? feature.test(of(""))
                : handlers.values().stream().anyMatch(feature);
    }
}

package io.nodeplane.kube.informer;

import java.time.Duration;

/**
 * The objects that an informer follows.
 *
 * @param path of their collection, such as {@code /api/v1/services}
 * @param labelSelector empty for none, as are the other selectors
 * @param optionalFieldSelector one that only saves work, and is given up if the server is too old to know it
 * @param firstRetry the delay after the first failure, which then doubles
 * @param adviceIfForbidden what the log tells an operator to do about a 403
 */
public record Resource(
        String path,
        String labelSelector,
        String fieldSelector,
        String optionalFieldSelector,
        Duration firstRetry,
        String adviceIfForbidden) {
    /** client-go's. */
    static final Duration USUAL_FIRST_RETRY = Duration.ofMillis(800);

    public static Resource at(String path) {
        return new Resource(path, "", "", "", USUAL_FIRST_RETRY, "grant the right to this identity");
    }

    /** Every Service but the headless ones, of which a node needs to know nothing. */
    public static Resource servicesWithClusterIps() {
        Resource all = at("/api/v1/services");
        return new Resource(all.path, "", "", "spec.clusterIP!=None", all.firstRetry, all.adviceIfForbidden);
    }

    public Resource withLabels(String selector) {
        return new Resource(path, selector, fieldSelector, optionalFieldSelector, firstRetry, adviceIfForbidden);
    }

    public Resource withField(String field, String value) {
        String selector = field + "=" + value.replaceAll("[\\\\,=]", "\\\\$0");
        return new Resource(path, labelSelector, selector, optionalFieldSelector, firstRetry, adviceIfForbidden);
    }

    /** For objects that may be refused for a moment. Failures are logged once the delay has grown to the usual one. */
    public Resource withFirstRetry(Duration delay) {
        return new Resource(path, labelSelector, fieldSelector, optionalFieldSelector, delay, adviceIfForbidden);
    }

    public Resource withAdviceIfForbidden(String advice) {
        return new Resource(path, labelSelector, fieldSelector, optionalFieldSelector, firstRetry, advice);
    }

    @Override
    public String toString() {
        return path.substring(path.lastIndexOf('/') + 1) + (fieldSelector.isEmpty() ? "" : " with " + fieldSelector);
    }
}

package io.nodeplane.cri.runtime;

import com.google.protobuf.MessageLite;
import io.grpc.Status;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.grpc.RpcException;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.kube.metric.Meters;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;

/** Calls CRI's two services, and counts the calls under the kubelet's metric names. */
public final class CriCalls {
    private static final Set<String> IMAGE_METHODS =
            Set.of("ListImages", "ImageStatus", "PullImage", "RemoveImage", "ImageFsInfo");

    private final GrpcClient rpc;
    private final GrpcClient imageRpc;
    private final Duration timeout;
    private final Counter calls;
    private final Counter errors;
    private final Histogram durations;

    public CriCalls(GrpcClient rpc, GrpcClient imageRpc, Duration timeout, PrometheusRegistry registry) {
        this.rpc = rpc;
        this.imageRpc = imageRpc;
        this.timeout = timeout;
        Meters meters = new Meters(registry);
        calls = meters.counter("kubelet_runtime_operations_total", "Calls to the runtime", "operation_type");
        errors = meters.counter(
                "kubelet_runtime_operations_errors_total", "Calls to the runtime that failed", "operation_type");
        durations = meters.durations(
                "kubelet_runtime_operations_duration_seconds", "Time that the runtime took", "operation_type");
    }

    static Cri.Text text(String value) {
        return Cri.Text.newBuilder().setValue(value).build();
    }

    Duration timeout() {
        return timeout;
    }

    <A extends MessageLite> A call(String method, MessageLite request, A prototype)
            throws RpcException, InterruptedException {
        return call(method, request, prototype, timeout);
    }

    <A extends MessageLite> A call(String method, MessageLite request, A prototype, Duration deadline)
            throws RpcException, InterruptedException {
        boolean aboutImages = IMAGE_METHODS.contains(method);
        String service = aboutImages ? "ImageService" : "RuntimeService";
        String operation = operationType(method);
        long start = System.nanoTime();
        try {
            return (aboutImages ? imageRpc : rpc)
                    .call("runtime.v1." + service + "/" + method, request, prototype, deadline);
        } catch (RpcException e) {
            errors.labelValues(operation).inc();
            throw e;
        } finally {
            calls.labelValues(operation).inc();
            durations.labelValues(operation).observe((System.nanoTime() - start) / 1e9);
        }
    }

    /** Makes a stop or remove call, for which NOT_FOUND counts as success. */
    void callIgnoringNotFound(String method, MessageLite request, Duration deadline)
            throws RpcException, InterruptedException {
        var _ = callTolerating(Status.Code.NOT_FOUND, method, request, Cri.Empty.getDefaultInstance(), deadline);
    }

    /** Empty if the call fails with that code. */
    <A extends MessageLite> Optional<A> callTolerating(
            Status.Code code, String method, MessageLite request, A prototype, Duration deadline)
            throws RpcException, InterruptedException {
        try {
            return Optional.of(call(method, request, prototype, deadline));
        } catch (RpcException e) {
            if (e.is(code)) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** The metric label for a method: RunPodSandbox becomes {@code run_podsandbox}. */
    private static String operationType(String method) {
        StringBuilder name = new StringBuilder();
        for (char letter : method.replace("PodSandbox", "Podsandbox").toCharArray()) {
            name.append(Character.isUpperCase(letter) && !name.isEmpty() ? "_" : "")
                    .append(Character.toLowerCase(letter));
        }
        return name.toString();
    }
}

package io.nodeplane.cri.doctor;

import io.nodeplane.agent.PodAgent;
import io.nodeplane.cri.grpc.GrpcClient;
import io.nodeplane.cri.runtime.CriCalls;
import io.nodeplane.cri.runtime.CriRuntime;
import io.nodeplane.cri.runtime.RuntimeHealth;
import io.nodeplane.cri.runtime.RuntimeWatch;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;

/**
 * What the container runtime says of itself.
 *
 * @param usesSystemd empty if it does not say
 * @param saysItsDriver whether it says so by the call that the agent follows
 */
public record RuntimeCheck(RuntimeHealth health, Optional<Boolean> usesSystemd, boolean saysItsDriver) {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** Throws if it does not answer. */
    public static RuntimeCheck of(Path socket, InstantSource clock) throws IOException, InterruptedException {
        PrometheusRegistry unused = new PrometheusRegistry();
        try (GrpcClient rpc = new GrpcClient(socket, PodAgent.eventLoop("doctor"))) {
            CriCalls calls = new CriCalls(rpc, rpc, TIMEOUT, unused);
            CriRuntime runtime = new CriRuntime(calls);
            RuntimeHealth health = new RuntimeWatch(rpc, calls, runtime, _ -> {}, unused, clock).checkHealth();
            Optional<Boolean> said = runtime.usesSystemd();
            return new RuntimeCheck(health, said.isPresent() ? said : runtime.configuredForSystemd(), said.isPresent());
        }
    }
}

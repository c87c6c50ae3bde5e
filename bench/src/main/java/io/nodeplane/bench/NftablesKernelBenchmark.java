package io.nodeplane.bench;

import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.nftables.mode.NftablesMode;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Param;

/** nftables mode on the real kernel. */
public class NftablesKernelBenchmark extends KernelBenchmark {
    private final NftablesMode mode = new NftablesMode(false, new PrometheusRegistry());

    @Param({"100", "5000", "50000"})
    public int services;

    @Override
    int services() {
        return services;
    }

    @Override
    Supplier<Dataplane> mode() throws IOException {
        Proxier proxier = mode.onThisHost();
        return () -> proxier.dataplane(IpFamily.IPV4, Pipeline.noEvents());
    }

    @Override
    void emptyKernel() throws IOException {
        for (ProxyMode.Step step : mode.cleanupSteps()) {
            step.run();
        }
    }
}

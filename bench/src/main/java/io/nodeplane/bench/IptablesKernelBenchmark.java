package io.nodeplane.bench;

import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.mode.LinuxKernel;
import io.nodeplane.iptables.mode.PacketCounters;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.Locale;
import java.util.function.Function;
import org.openjdk.jmh.annotations.Param;

/** iptables mode on the real tools. The allocation is that of this process alone. */
public class IptablesKernelBenchmark extends KernelBenchmark {
    @Param({"100", "5000"})
    public int services;

    @Param({"nft", "legacy"})
    public String tools = "";

    @Override
    int services() {
        return services;
    }

    @Override
    Flavor flavor() {
        return Flavor.valueOf(tools.toUpperCase(Locale.ROOT));
    }

    @Override
    Function<Driver, Dataplane> mode() {
        return Pipeline.iptables(new LinuxKernel(new PacketCounters(new PrometheusRegistry())));
    }
}

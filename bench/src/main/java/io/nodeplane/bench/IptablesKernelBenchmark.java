package io.nodeplane.bench;

import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.ToolChoice;
import io.nodeplane.iptables.mode.KernelFeatures;
import io.nodeplane.iptables.mode.LinuxKernel;
import io.nodeplane.iptables.mode.PacketCounters;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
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
    Supplier<Dataplane> mode() throws IOException {
        Iptables chosen = ToolChoice.choose(Optional.of(flavor())).getFirst();
        KernelFeatures kernel = new LinuxKernel(new PacketCounters(new PrometheusRegistry()));
        return () -> Pipeline.iptables(chosen, kernel);
    }

    @Override
    void emptyKernel() {
        emptyIptables(flavor());
    }

    private Flavor flavor() {
        return Flavor.valueOf(tools.toUpperCase(Locale.ROOT));
    }
}

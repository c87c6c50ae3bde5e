package io.nodeplane.bench;

import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.ToolChoice;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.lab.Shell;
import java.io.IOException;
import java.util.Optional;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Param;

/** IPVS mode on a kernel that has it, which may be a slow guest with legacy tools only. */
public class IpvsKernelBenchmark extends KernelBenchmark {
    @Param({"100", "1000"})
    public int services;

    @Override
    int services() {
        return services;
    }

    @Override
    Supplier<Dataplane> mode() throws IOException {
        Iptables tools = ToolChoice.choose(Optional.of(Flavor.LEGACY)).getFirst();
        IpvsKernel kernel = IpvsKernel.real();
        return () -> Pipeline.ipvs(tools, kernel);
    }

    @Override
    void emptyKernel() {
        emptyIptables(Flavor.LEGACY);
        Shell.run("sh", "-ec", "ipvsadm --clear; ip link delete kube-ipvs0; ipset destroy");
    }
}

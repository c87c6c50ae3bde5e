package io.nodeplane.bench;

import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.lab.Shell;
import java.util.function.Function;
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
    Flavor flavor() {
        return Flavor.LEGACY;
    }

    @Override
    Function<Driver, Dataplane> mode() {
        return Pipeline.ipvs(IpvsKernel.real());
    }

    @Override
    void emptyTheRest() {
        Shell.run("sh", "-ec", "ipvsadm --clear; ip link delete kube-ipvs0; ipset destroy");
    }
}

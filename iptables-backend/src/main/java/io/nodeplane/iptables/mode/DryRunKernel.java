package io.nodeplane.iptables.mode;

/** A kernel with default settings and no counters, for rendering rules without one. */
public final class DryRunKernel implements KernelFeatures {
    @Override
    public boolean isLiberal() {
        return false;
    }

    @Override
    public boolean createCounters() {
        return false;
    }

    @Override
    public void routeLoopback() {}
}

package io.nodeplane.cri.cgroup;

import io.nodeplane.agent.resource.ResourceList;
import io.nodeplane.agent.spec.Resources;

/** What one cgroup may use. A quota or a limit of zero is none. */
public record CgroupLimits(long cpuShares, long cpuQuotaMicros, long memory, long pids) {
    public static final long PERIOD_MICROS = 100_000;

    private static final long FEWEST_SHARES = 2;
    private static final long MOST_SHARES = 262_144;
    private static final long LEAST_QUOTA_MICROS = 1000;

    public static CgroupLimits of(Resources resources, boolean cpuQuota) {
        long millicores = cpuQuota ? resources.limits().get(ResourceList.CPU) : 0;
        return new CgroupLimits(
                shares(resources.requests().get(ResourceList.CPU)),
                millicores == 0 ? 0 : Math.max(LEAST_QUOTA_MICROS, millicores * (PERIOD_MICROS / 1000)),
                resources.limits().get(ResourceList.MEMORY),
                0);
    }

    static CgroupLimits ofReservation(ResourceList reserved) {
        return new CgroupLimits(
                shares(reserved.get(ResourceList.CPU)),
                0,
                reserved.get(ResourceList.MEMORY),
                reserved.get(ResourceList.PIDS));
    }

    static long shares(long millicores) {
        return Math.clamp(millicores * 1024 / 1000, FEWEST_SHARES, MOST_SHARES);
    }

    /** The shares on cgroup v2's scale of 1 to 10,000. */
    long cpuWeight() {
        return 1 + (cpuShares - FEWEST_SHARES) * 9999 / (MOST_SHARES - FEWEST_SHARES);
    }

    /** The reverse of {@link #cpuWeight}. Zero stays zero. */
    static long sharesOfWeight(long weight) {
        return weight == 0 ? 0 : FEWEST_SHARES + (weight - 1) * (MOST_SHARES - FEWEST_SHARES) / 9999;
    }

    CgroupLimits withCpuQuotaMicros(long quota) {
        return new CgroupLimits(cpuShares, quota, memory, pids);
    }

    CgroupLimits withPids(long limit) {
        return new CgroupLimits(cpuShares, cpuQuotaMicros, memory, limit);
    }
}

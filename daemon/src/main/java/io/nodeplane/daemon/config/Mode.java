package io.nodeplane.daemon.config;

import java.util.Locale;

/** The ways to program the kernel. */
public enum Mode {
    IPTABLES,
    IPVS,
    NFTABLES;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

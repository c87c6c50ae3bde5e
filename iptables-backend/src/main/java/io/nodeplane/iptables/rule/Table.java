package io.nodeplane.iptables.rule;

import java.util.Locale;

public enum Table {
    FILTER,
    NAT,
    MANGLE;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

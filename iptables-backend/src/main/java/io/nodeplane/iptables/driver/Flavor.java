package io.nodeplane.iptables.driver;

import java.util.Locale;

/** The two kernel interfaces that the iptables tools can write to. Rules in one are invisible to the other. */
public enum Flavor {
    /** One huge restore takes quadratic time in these tools, so large changes go in batches. */
    NFT(400),
    /** Each call copies the whole table, so one call is best. */
    LEGACY(Integer.MAX_VALUE);

    final int chainsPerRestore;

    Flavor(int chainsPerRestore) {
        this.chainsPerRestore = chainsPerRestore;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

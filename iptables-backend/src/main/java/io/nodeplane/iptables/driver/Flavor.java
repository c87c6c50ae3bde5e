package io.nodeplane.iptables.driver;

import java.util.Locale;

/** The two kernel interfaces that the iptables tools can write to. Rules in one are invisible to the other. */
public enum Flavor {
    /**
     * One huge restore takes quadratic time in these tools. They also start a restore again if another program commits
     * while they prepare it. So large changes go in batches.
     */
    NFT(400, 5000),
    /** Each call copies the whole table, so one call is best. */
    LEGACY(Integer.MAX_VALUE, Integer.MAX_VALUE);

    final int chainsPerRestore;
    final int rulesPerRestore;

    Flavor(int chainsPerRestore, int rulesPerRestore) {
        this.chainsPerRestore = chainsPerRestore;
        this.rulesPerRestore = rulesPerRestore;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}

package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Hook;
import java.io.IOException;
import java.time.Duration;

/** The iptables tools of one family and flavor. */
public interface Iptables {
    /** The name without a flavor, to which {@code -save} and {@code -restore} are added. */
    static String programFor(IpFamily family) {
        return family == IpFamily.IPV4 ? "iptables" : "ip6tables";
    }

    IpFamily family();

    Flavor flavor();

    TableReader tables();

    /** Whether the kernel has the extension, or can load it. */
    default boolean has(Extension extension) throws IOException {
        return true;
    }

    /** Feeds the first {@code length} bytes to {@code iptables-restore --noflush}. */
    void restore(byte[] script, int length) throws IOException;

    /** Restores with the given deadline, for a caller that will not wait as long as usual. */
    default void restore(byte[] script, int length, Duration deadline) throws IOException {
        restore(script, length);
    }

    /**
     * Deletes a rule from a shared chain, as {@link #tables} showed it. Only for the nft flavor, whose {@code -D} fails
     * on any earlier rule of the chain that the tools cannot decode.
     */
    void deleteByHandle(Hook hook) throws IOException;

    /**
     * Moves a rule that was appended to a shared chain up, so that it has {@code after} rules ahead of it. Only for the
     * nft flavor. To find a position, its {@code -I} reads all the table's sets, which may never end while another
     * program commits often.
     */
    void moveByHandle(Hook hook, int after) throws IOException;

    /** A new {@link TableGeneration}, for use by one thread. */
    TableGeneration stamp();
}

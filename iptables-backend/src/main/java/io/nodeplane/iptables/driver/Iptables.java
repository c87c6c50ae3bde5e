package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Hook;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The iptables tools of one family and flavor. */
public interface Iptables {
    /** The name without a flavor, to which {@code -save} and {@code -restore} are added. */
    static String programFor(IpFamily family) {
        return family == IpFamily.IPV4 ? "iptables" : "ip6tables";
    }

    IpFamily family();

    Flavor flavor();

    /** The output of {@code iptables-save}, for every table that exists. */
    InputStream save() throws IOException;

    /** Feeds the first {@code length} bytes to {@code iptables-restore --noflush}. */
    void restore(byte[] script, int length) throws IOException;

    boolean contains(Hook hook) throws IOException;

    /**
     * Prints at least those of the chains that exist, without holding up a restore. Any thread may call this.
     *
     * @return the chains that it gave up on, after finding several others missing
     */
    default Set<ChainId> list(List<ChainId> chains, Listing listing) throws IOException {
        ListingParser.parse(save(), Optional.empty(), listing);
        return Set.of();
    }

    /** A new one, for one thread. */
    Stamp stamp();
}

package io.nodeplane.iptables.driver;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.rule.Hook;
import java.io.IOException;
import java.io.InputStream;

/** The iptables tools of one family and flavor. */
public interface Iptables {
    IpFamily family();

    Flavor flavor();

    /** The output of {@code iptables-save}, for every table that exists. */
    InputStream save() throws IOException;

    /** Feeds the first {@code length} bytes to {@code iptables-restore --noflush}. */
    void restore(byte[] script, int length) throws IOException;

    boolean contains(Hook hook) throws IOException;
}

package io.nodeplane.ipvs.mode;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.ipvs.kernel.Edit;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.netlink.NetlinkException;
import java.io.IOException;
import java.util.List;

/** Removes what IPVS mode left, ours or kube-proxy's. */
public final class Leftovers {
    private Leftovers() {}

    /** Removes it at once, connections included. The iptables rules that use the sets must be gone. */
    public static void remove(IpvsKernel kernel, IpFamily family, IpvsSettings settings) throws IOException {
        Found found = Found.read(kernel, family, settings);
        kernel.link().unbind(found.proxyAddresses());
        kernel.table()
                .apply(found.proxyServers().stream().<Edit>map(Edit.Delete::new).toList());
        // Not only those that were found: kube-proxy's cleanup takes the link, and leaves these.
        kernel.parked()
                .release(kernel.parked().list().stream()
                        .filter(address -> address.family() == family)
                        .toList());
        if (kernel.link().exists() && isUnused(kernel)) {
            kernel.link().delete();
        }
        List<String> inUse = found.sets().destroySets();
        if (!inUse.isEmpty()) {
            throw new IOException("cannot destroy the IP sets " + inUse + ", because another program's rules use them");
        }
    }

    /** The link is the last thing to go, as it is what tells a later run to look for parked addresses. */
    private static boolean isUnused(IpvsKernel kernel) throws NetlinkException {
        for (IpFamily family : IpFamily.values()) {
            if (!kernel.link().addresses(family).bound().isEmpty()) {
                return false;
            }
        }
        return kernel.parked().list().isEmpty();
    }
}

package io.nodeplane.iptables.nftables;

import io.nodeplane.core.mode.RemovableMode;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.sync.ModeExit;
import io.nodeplane.netlink.NetlinkException;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** kube-proxy's nftables mode, which keeps all of a family's state in one table. We can notice it, and remove it. */
public final class KubeProxyTable implements RemovableMode {
    private static final Logger log = LoggerFactory.getLogger(KubeProxyTable.class);
    private static final String NAME = "kube-proxy";

    /** Kept open, as the table is checked every few seconds. */
    private final Map<IpFamily, Nftables> sockets = new EnumMap<>(IpFamily.class);

    @Override
    public String name() {
        return "nftables";
    }

    /** Whether the table exists. False if the kernel cannot be queried. */
    public synchronized boolean exists(IpFamily family) {
        try {
            return sockets.computeIfAbsent(family, Nftables::new).table(NAME).isPresent();
        } catch (NetlinkException e) {
            log.debug("{}", e.getMessage());
            return false;
        }
    }

    @Override
    public ModeExit exit(IpFamily family) {
        return () -> {
            try {
                if (remove(family)) {
                    log.info("Removed kube-proxy's {} nftables table", family);
                }
            } catch (NetlinkException e) {
                log.warn("{}", e.getMessage());
            }
            return Set.of();
        };
    }

    @Override
    public List<RemovableMode.Step> cleanupSteps() {
        return Stream.of(IpFamily.values())
                .<RemovableMode.Step>map(family -> () -> remove(family))
                .toList();
    }

    /** Returns whether there was a table to remove. */
    private static boolean remove(IpFamily family) throws NetlinkException {
        try (Nftables nftables = new Nftables(family)) {
            boolean exists = nftables.table(NAME).isPresent();
            if (exists) {
                nftables.deleteTable(NAME);
            }
            return exists;
        }
    }
}

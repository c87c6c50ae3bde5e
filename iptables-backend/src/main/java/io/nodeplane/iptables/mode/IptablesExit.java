package io.nodeplane.iptables.mode;

import io.nodeplane.core.mode.SeparateTablesExit;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.iptables.driver.Leftovers;
import io.nodeplane.iptables.driver.ProxyChains;
import io.nodeplane.iptables.driver.TableSnapshot;
import io.nodeplane.iptables.driver.Transaction;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;

/** Takes a proxy's iptables rules off a node whose present mode has none. */
final class IptablesExit extends SeparateTablesExit {
    private final Leftovers leftovers;

    IptablesExit(IpFamily family) {
        this.leftovers = new Leftovers(family);
    }

    @Override
    protected boolean rulesExist() throws IOException {
        return leftovers.carryTraffic();
    }

    @Override
    protected Set<IpPort> remove(boolean draining) throws IOException {
        Set<IpPort> udpFrontends = new HashSet<>();
        for (Iptables tools : leftovers.tools()) {
            Driver driver = new Driver(tools, new IptablesMetrics(new PrometheusRegistry()));
            TableSnapshot snapshot = driver.read();
            udpFrontends.addAll(snapshot.udpFrontends());
            Transaction transaction = driver.adopt(snapshot);
            if (draining) {
                transaction.keep(ProxyChains.LOCAL_ADDRESS_GUARD);
            }
            driver.commit(transaction);
            PacketCounters.remove();
        }
        return udpFrontends;
    }
}

package io.nodeplane.nftables.mode;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.nodeplane.core.event.ProxyEvents;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Dataplane;
import io.nodeplane.core.sync.ModeExit;
import io.nodeplane.netlink.Netlink;
import io.nodeplane.nftables.kernel.Edit;
import io.nodeplane.nftables.kernel.NetlinkTable;
import io.nodeplane.nftables.kernel.ProxyTable;
import io.nodeplane.nftables.kernel.TableMonitor;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Services as elements of a few nftables sets and maps.
 *
 * @param serviceMetrics whether to count each Service port's connections
 */
public record NftablesMode(boolean serviceMetrics, PrometheusRegistry registry) implements ProxyMode {
    private static final Logger log = LoggerFactory.getLogger(NftablesMode.class);

    /** A backend whose transactions go nowhere, and whose table is always absent. */
    public static Dataplane dryRun(IpFamily family, ProxyEvents events) {
        NetlinkTable table =
                new NetlinkTable(family, Netlink.dryRun(OutputStream.nullOutputStream()), TableMonitor.disabled());
        Sets sets = new Sets(family, false);
        NftablesBackend backend = new NftablesBackend(
                table,
                new BackgroundListing(table, sets, Runnable::run),
                sets,
                events,
                new NftablesMetrics(new PrometheusRegistry()));
        return backend.dataplane(backend, table);
    }

    @Override
    public String name() {
        return "nftables";
    }

    @Override
    public boolean usesServiceCidrs() {
        return true;
    }

    @Override
    public Proxier onThisHost() throws IOException {
        return new OnHost();
    }

    @Override
    public List<String> render(NodePolicy policy, List<ServicePlan> plans, Set<IpAddress> own) {
        return Stream.concat(
                        Edit.removeTable().stream(), TableLoad.atOnce(sets(policy.family()), policy, plans).stream())
                .flatMap(edit -> edit.commands(policy.family()).stream())
                .toList();
    }

    @Override
    public ModeExit exit(IpFamily family, Proxier successor) {
        return new NftablesExit(family);
    }

    @Override
    public List<Step> cleanupSteps() {
        return Stream.of(IpFamily.values())
                .<Step>map(family -> () -> NftablesExit.removeAtOnce(family))
                .toList();
    }

    private Sets sets(IpFamily family) {
        return new Sets(family, serviceMetrics);
    }

    private interface Question {
        boolean of(ProxyTable table) throws IOException;
    }

    private final class OnHost implements Proxier {
        private final Map<IpFamily, NetlinkTable> tables = new EnumMap<>(IpFamily.class);
        private final Map<IpFamily, BridgingBackend> backends = new ConcurrentHashMap<>();
        private final Lock writing = new ReentrantLock(true);
        private final TableMonitor monitor = new TableMonitor();
        private final NftablesMetrics metrics = new NftablesMetrics(registry);
        private final ConnectionCounters counters = new ConnectionCounters();

        OnHost() throws IOException {
            List<KernelCheck.MissingFeature> lacks = new ArrayList<>();
            for (IpFamily family : ProxyMode.hostFamilies()) {
                NetlinkTable table = new NetlinkTable(family, new Netlink(Netlink.NETLINK_NETFILTER), monitor);
                new KernelCheck(table, sets(family))
                        .essentials()
                        .ifPresentOrElse(lacks::add, () -> tables.put(family, table));
            }
            if (tables.isEmpty()) {
                throw new IOException(lacks.getFirst().toString());
            }
            lacks.forEach(lack -> log.warn("Running single-stack, because {}", lack));
            if (serviceMetrics) {
                registry.register(counters);
            }
        }

        @Override
        public Set<IpFamily> families() {
            return EnumSet.copyOf(tables.keySet());
        }

        @Override
        public String tools() {
            return "no";
        }

        @Override
        public List<KernelSetting> kernelSettings() {
            return List.of();
        }

        @Override
        public boolean hasOneRoutePerFrontend() {
            return false;
        }

        @Override
        public void checkTools(Check check) {
            check.otherwiseOk("none, as nftables is written over netlink, for "
                    + families().stream().map(IpFamily::toString).collect(joining(" and ")));
        }

        @Override
        public void checkModules(Check check) {
            IpFamily first = families().iterator().next();
            new KernelCheck(requireNonNull(tables.get(first)), sets(first)).reportOptional(check);
        }

        @Override
        public Dataplane dataplane(IpFamily family, ProxyEvents events) {
            BackgroundListing listing = new BackgroundListing(
                    NetlinkTable.unwatched(family),
                    sets(family),
                    Thread.ofPlatform().daemon().name("nftables-listing-" + family)::start);
            NftablesBackend backend =
                    new NftablesBackend(requireNonNull(tables.get(family)), listing, sets(family), events, metrics);
            BridgingBackend bridging = new BridgingBackend(backend, monitor, writing);
            backends.put(family, bridging);
            counters.follow(NetlinkTable.unwatched(family), sets(family), backend);
            return backend.dataplane(bridging, NetlinkTable.unwatched(family));
        }

        @Override
        public boolean rulesExist() {
            return holdsForAnyTable(table -> table.hasChain(Layout.NAT_OUTPUT));
        }

        @Override
        public boolean kubeProxyHasWritten() {
            return holdsForAnyTable(KubeProxyTable::isIn);
        }

        @Override
        public void removeRules(IpFamily family) throws IOException {
            requireNonNull(backends.get(family)).cede();
            NftablesExit.removeAtOnce(family);
        }

        @Override
        public void prepareForKubeProxy() {
            // For good: a repair from now on would bring back the table that kube-proxy has just deleted.
            writing.lock();
            backends.values().forEach(BridgingBackend::leaveBridge);
        }

        /** It opens sockets of its own, as any thread may ask. */
        private boolean holdsForAnyTable(Question question) {
            for (IpFamily family : families()) {
                try (NetlinkTable table = NetlinkTable.unwatched(family)) {
                    if (question.of(table)) {
                        return true;
                    }
                } catch (IOException e) {
                    log.debug("Cannot tell whose the {} rules are: {}", family, e.getMessage());
                }
            }
            return false;
        }
    }
}

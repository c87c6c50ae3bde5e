package io.nodeplane.iptables.mode;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import io.nodeplane.core.mode.Check;
import io.nodeplane.core.mode.Proxier;
import io.nodeplane.core.mode.ProxyMode;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.Extension;
import io.nodeplane.iptables.driver.Flavor;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.IptablesMetrics;
import io.nodeplane.iptables.driver.ProxyChains;
import io.nodeplane.iptables.driver.ToolChoice;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.netlink.NetlinkException;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The iptables tools of this host, as every mode that writes iptables rules needs them. */
public abstract class IptablesHost implements Proxier {
    private static final Logger log = LoggerFactory.getLogger(IptablesHost.class);
    private static final List<Extension> ALWAYS_NEEDED = List.of(
            Extension.ADDRTYPE,
            Extension.COMMENT,
            Extension.CONNTRACK,
            Extension.DNAT,
            Extension.MARK,
            Extension.MASQUERADE,
            Extension.REJECT);

    /** Other programs choose nft or legacy tools by where they find this chain. */
    private static final byte[] HINT = "*mangle\n:KUBE-IPTABLES-HINT - [0:0]\nCOMMIT\n".getBytes(US_ASCII);

    private static final Duration HINT_PERIOD = Duration.ofMinutes(5);

    private final List<Iptables> tools;
    private final IptablesMetrics metrics;
    private final Map<IpFamily, Driver> drivers = new EnumMap<>(IpFamily.class);

    /** If no flavor is given, uses the one that the node's other programs use. */
    protected IptablesHost(Optional<Flavor> flavor, PrometheusRegistry registry) throws IOException {
        this.tools = ToolChoice.choose(flavor);
        this.metrics = new IptablesMetrics(registry);
    }

    /** Removes the chains and hooks of every mode of either proxy, with whichever tools have written them. */
    static List<ProxyMode.Step> removalsOfAllRules() throws IOException {
        IptablesMetrics unused = new IptablesMetrics(new PrometheusRegistry());
        List<ProxyMode.Step> steps = new ArrayList<>();
        ToolChoice.all().forEach(each -> steps.add(new Driver(each, unused)::removeAll));
        steps.add(ToolChoice::requireNoRulesBeyondTheTools);
        return steps;
    }

    @Override
    public final Set<IpFamily> families() {
        return EnumSet.copyOf(tools.stream().map(Iptables::family).toList());
    }

    @Override
    public final String tools() {
        return tools.getFirst().flavor().toString();
    }

    @Override
    public final boolean rulesExist() {
        return ToolChoice.proxyRulesExist();
    }

    @Override
    public final boolean kubeProxyHasWritten() {
        drivers.values().forEach(driver -> driver.expectKubeProxy(true));
        boolean certain = true;
        for (Iptables family : tools) {
            try {
                if (ProxyChains.areKubeProxys(family)) {
                    return true;
                }
            } catch (IOException e) {
                log.debug("Cannot tell whose the {} rules are: {}", family.family(), e.getMessage());
                certain = false;
            }
        }
        if (certain) {
            drivers.values().forEach(driver -> driver.expectKubeProxy(false));
        }
        return false;
    }

    @Override
    public void removeRules(IpFamily family) throws IOException {
        newDriver(family).removeAll();
    }

    /** Rewrites the hint chain periodically, in case a firewall reload has removed it. */
    @Override
    public final void keepKubeletRules() throws InterruptedException {
        while (true) {
            for (Iptables family : tools) {
                try {
                    family.restore(HINT, HINT.length);
                } catch (IOException e) {
                    log.warn("Cannot write the chain KUBE-IPTABLES-HINT: {}", e.getMessage());
                }
            }
            Thread.sleep(HINT_PERIOD);
        }
    }

    @Override
    public final void checkTools(Check check) {
        Flavor chosen = tools.getFirst().flavor();
        for (Flavor other : EnumSet.complementOf(EnumSet.of(chosen))) {
            if (ToolChoice.proxyRulesExist(other)) {
                check.warning(
                        "the proxy uses the " + chosen + " tools, and the " + other
                                + " tables hold a proxy's rules too, which packets also pass",
                        "stop the proxy, run nodeplane --cleanup, and start it again; or pass --iptables-backend="
                                + other);
            }
        }
        tools.forEach(family -> checkNeighbours(family, check));
        check.otherwiseOk(chosen + " iptables, for "
                + families().stream().map(IpFamily::toString).collect(joining(" and ")));
    }

    /** The one that writes the family's rules. */
    protected final Driver driver(IpFamily family) {
        return drivers.computeIfAbsent(family, this::newDriver);
    }

    private Driver newDriver(IpFamily family) {
        return new Driver(
                tools.stream()
                        .filter(each -> each.family() == family)
                        .findFirst()
                        .orElseThrow(),
                metrics);
    }

    /**
     * {@code needed} is in addition to what every mode needs. Without an {@code optional} one, only some Services fail.
     */
    protected final void checkExtensions(List<Extension> needed, List<Extension> optional, Check check) {
        try {
            for (String module : missing(
                    Stream.concat(ALWAYS_NEEDED.stream(), needed.stream()).toList())) {
                check.error("the kernel lacks the module " + module, Check.load(module));
            }
            for (String module : missing(optional)) {
                check.warning(
                        "the kernel lacks the module " + module + ", so Services that need it are set aside",
                        Check.load(module));
            }
        } catch (NetlinkException e) {
            check.error(e, "load x_tables on the host, and nft_compat for the nft tools");
        }
    }

    private static void checkNeighbours(Iptables tools, Check check) {
        try {
            Driver.obstaclesTo(tools, FixedRules.hooks())
                    .forEach(obstacle -> check.error(obstacle.cause(), obstacle.fix()));
            for (ChainId chain : tools.tables().unprintable()) {
                check.warning(
                        "the " + tools.family() + " chain " + chain.name() + " of the " + chain.table()
                                + " table has a rule that the iptables tools cannot print, so "
                                + Iptables.programFor(tools.family()) + "-save fails or leaves the table out",
                        "none for nodeplane, which works beside it; do not rely on a save of this node's rules");
            }
        } catch (IOException e) {
            check.error(e, "run doctor again, as root");
        }
    }

    private Set<String> missing(List<Extension> extensions) throws NetlinkException {
        Set<String> modules = new LinkedHashSet<>();
        for (Iptables family : tools) {
            for (Extension extension : extensions) {
                if (!extension.isAvailable(family)) {
                    modules.add(extension.module(family.family()));
                }
            }
        }
        return modules;
    }
}

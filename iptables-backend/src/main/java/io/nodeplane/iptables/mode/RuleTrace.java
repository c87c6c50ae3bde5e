package io.nodeplane.iptables.mode;

import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import io.nodeplane.core.net.Cidr;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.Claim;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.sync.Comparison;
import io.nodeplane.iptables.driver.Driver;
import io.nodeplane.iptables.driver.ProxyChains;
import io.nodeplane.iptables.rule.Chain;
import io.nodeplane.iptables.rule.ChainId;
import io.nodeplane.iptables.rule.Match;
import io.nodeplane.iptables.rule.Rule;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Follows one Service's frontends through the kernel's rules, as their packets would.
 *
 * <p>It reads only the chains on the way, a level at a time, because all of them take seconds to read in a large cluster.
 */
final class RuleTrace {
    private static final Pattern ONE_DESTINATION = Pattern.compile("-d \\S+/(32|128) ");

    /** A rule that was found, and the chain in which a plan would name it: for a branch of a tree, its root. */
    private record Step(ChainId chain, ChainId home, Rule rule, boolean leadsToBranch) {}

    private final Driver driver;
    private final List<Chain> planned;
    private final List<Chain> own;
    private final Set<Claim> frontends;
    private final boolean leadsToNodePorts;

    /** The dispatch chains that could hold one of the frontends, or lead to it. */
    private final Set<ChainId> dispatch = new HashSet<>();

    private final Map<ChainId, List<Rule>> read = new HashMap<>();
    private final Set<ChainId> visited = new LinkedHashSet<>();

    RuleTrace(Driver driver, NodePolicy policy, ServicePlan plan) {
        ServiceRules rules = ServiceRules.of(plan, policy, false);
        this.driver = driver;
        this.planned = rules.everything();
        this.own = rules.chains();
        this.leadsToNodePorts = !FixedRules.toNodePorts(policy).isEmpty();
        this.frontends =
                rules.dispatches().stream().map(ServiceRules.Dispatch::frontend).collect(toSet());
        for (Dispatcher dispatcher : Dispatcher.values()) {
            dispatch.add(dispatcher.root());
            frontends.forEach(frontend -> dispatch.addAll(DispatchTree.branchesTowards(frontend, dispatcher)));
        }
    }

    Comparison compare() throws IOException {
        List<Step> steps = walk();
        while (!read.keySet().containsAll(visited)) {
            readVisited();
            steps = walk();
        }
        Set<String> wanted = planned.stream()
                .flatMap(chain -> chain.rules().stream().map(rule -> line(chain.id(), rule)))
                .collect(toCollection(LinkedHashSet::new));
        List<String> unexpected = new ArrayList<>();
        for (Step step : steps) {
            boolean counter = step.rule().has(Match.destination(IpFamily.IPV4.loopback()))
                    && step.home().equals(ProxyChains.NAT_NODE_PORTS);
            if (!wanted.remove(line(step.home(), step.rule())) && !step.leadsToBranch() && !counter) {
                unexpected.add(line(step.chain(), step.rule()));
            }
        }
        // A chain with all its rules in another order sends packets elsewhere too.
        for (Chain chain : own) {
            List<Rule> found = read.getOrDefault(chain.id(), List.of());
            if (found.size() == chain.rules().size() && Set.copyOf(found).equals(Set.copyOf(chain.rules()))) {
                IntStream.range(0, found.size())
                        .filter(i -> !found.get(i).equals(chain.rules().get(i)))
                        .forEach(i -> unexpected.add(line(chain.id(), found.get(i)) + " # out of order"));
            }
        }
        return new Comparison(
                steps.stream().map(step -> line(step.chain(), step.rule())).toList(), List.copyOf(wanted), unexpected);
    }

    /**
     * The rules that packets pass, then the Service's unreachable chains, as behind a firewall that admits no source.
     */
    private List<Step> walk() {
        visited.clear();
        Stream<ChainId> roots = Stream.of(Dispatcher.values())
                .filter(dispatcher -> dispatcher != Dispatcher.TRANSLATE_NODE_PORT || !leadsToNodePorts)
                .map(Dispatcher::root);
        return Stream.concat(roots, own.stream().map(Chain::id))
                .flatMap(chain -> walk(chain, chain).stream())
                .toList();
    }

    /** The chain's rules that concern the Service, and then those of the chains that they lead to. */
    private List<Step> walk(ChainId chain, ChainId home) {
        if (!visited.add(chain)) {
            return List.of();
        }
        List<Step> here = new ArrayList<>();
        List<Step> beyond = new ArrayList<>();
        for (Rule rule : read.getOrDefault(chain, List.of())) {
            ChainId target = new ChainId(chain.table(), rule.target());
            if (dispatch.contains(target)) {
                if (beyond.addAll(walk(target, target.equals(ProxyChains.NAT_NODE_PORTS) ? target : home))) {
                    here.add(new Step(chain, home, rule, true));
                }
            } else if (!dispatch.contains(chain) || frontends.stream().anyMatch(frontend -> isAbout(frontend, rule))) {
                here.add(new Step(chain, home, rule, false));
                if (ChainNames.isOfAPort(target.name())) {
                    beyond.addAll(walk(target, target));
                }
            }
        }
        here.addAll(beyond);
        return here;
    }

    /** Legacy tools print every chain anyway, so those that the walk is likely to need next are kept too. */
    private void readVisited() throws IOException {
        List<ChainId> asked =
                visited.stream().filter(chain -> !read.containsKey(chain)).toList();
        driver.rulesOf(asked, dispatch::contains).forEach(read::putIfAbsent);
        asked.forEach(chain -> read.putIfAbsent(chain, List.of()));
    }

    private static boolean isAbout(Claim frontend, Rule rule) {

        return rule.has(Match.port(frontend.protocol(), frontend.at().port()))
                && (frontend.isNodePort()
                        ? !ONE_DESTINATION.matcher(rule.text()).lookingAt()
                        : rule.has(Match.destination(Cidr.of(frontend.at().address()))));
    }

    private static String line(ChainId chain, Rule rule) {
        return "-t " + chain.table() + " -A " + chain.name() + " " + rule.text();
    }
}

package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.iptables.driver.DryRun;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.Transaction;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.Scheduling;
import io.nodeplane.ipvs.kernel.ServiceLink;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What IPVS mode would write into an empty kernel, as a shell script. It asks no kernel anything. */
public final class IpvsScript {
    private IpvsScript() {}

    /** Each of the node's own addresses gets a virtual server for every node port. */
    public static List<String> of(NodePolicy policy, List<ServicePlan> plans, IpvsSettings settings, Set<IpAddress> own)
            throws IOException {
        IpFamily family = policy.family();
        Surroundings surroundings =
                new Surroundings(policy, settings::mayBind, own, Set.of(), plans, /* hasNetmap= */ true);
        Map<ObjectName, Footprint> footprints = new LinkedHashMap<>();
        for (ServicePlan plan : plans) {
            String scheduler = plan.scheduler().filter(Scheduling::isName).orElse(settings.scheduler());
            footprints.put(plan.name(), Footprint.of(plan, scheduler, surroundings, _ -> Handover.Stage.DONE));
        }
        Demand demand = new Demand();
        Demand.Touched all = demand.replace(footprints);
        SetContents sets = new SetContents(
                IpvsKernel.dryRun(OutputStream.nullOutputStream()).sets(), family);
        sets.add(List.copyOf(all.memberships()));

        List<String> script = new ArrayList<>();
        script.add("ip link show " + ServiceLink.NAME + " >/dev/null 2>&1 || ip link add " + ServiceLink.NAME
                + " type dummy");
        Stream.of(ProxySet.values())
                .flatMap(kind -> kind.in(family).stream())
                .map(Commands::set)
                .forEach(script::add);
        all.memberships()
                .forEach(membership -> script.add(Commands.member(sets.placeOf(membership), membership.entry())));
        all.servers().stream()
                .flatMap(key -> demand.server(key).stream())
                .map(Commands::serverWithItsRealOnes)
                .forEach(script::addAll);
        all.memberships().stream()
                .flatMap(membership -> membership.boundAddress().stream())
                .map(Commands::address)
                .forEach(script::add);
        script.add(Iptables.programFor(family) + "-restore --noflush <<'END'");
        script.addAll(DryRun.print(family, driver -> {
            Transaction rules = driver.adopt(driver.read());
            new IpvsRules(policy, surroundings.aliases()).declareAll(rules);
            driver.commit(rules);
        }));
        script.add("END");
        return script;
    }
}

package io.nodeplane.ipvs.mode;

import io.nodeplane.core.cluster.ObjectName;
import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.core.plan.NodePolicy;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.iptables.driver.DryRunTools;
import io.nodeplane.iptables.driver.Iptables;
import io.nodeplane.iptables.driver.Transaction;
import io.nodeplane.ipvs.kernel.DummyInterface;
import io.nodeplane.ipvs.kernel.IpvsKernel;
import io.nodeplane.ipvs.kernel.Scheduling;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What IPVS mode would write into an empty kernel, as a shell script. It asks no kernel anything. */
final class IpvsScript {
    private IpvsScript() {}

    /** Each of the node's own addresses gets a virtual server for every node port. */
    static List<String> of(NodePolicy policy, List<ServicePlan> plans, IpvsSettings settings, Set<IpAddress> own)
            throws IOException {
        IpFamily family = policy.family();
        AddressPolicy addressPolicy =
                new AddressPolicy(policy, settings::mayBind, own, Set.of(), plans, /* hasNetmap= */ true);
        Map<ObjectName, ServiceState> services = new LinkedHashMap<>();
        for (ServicePlan plan : plans) {
            String scheduler = plan.scheduler().filter(Scheduling::isName).orElse(settings.scheduler());
            services.put(plan.name(), ServiceState.of(plan, scheduler, addressPolicy, _ -> AliasMigration.Stage.DONE));
        }
        DesiredState desired = new DesiredState();
        DesiredState.Touched all = desired.replace(services);
        SetContents sets = new SetContents(
                IpvsKernel.dryRun(OutputStream.nullOutputStream()).sets(), family);
        sets.add(List.copyOf(all.setEntries()));

        List<String> script = new ArrayList<>();
        script.add("ip link show " + DummyInterface.NAME + " >/dev/null 2>&1 || ip link add " + DummyInterface.NAME
                + " type dummy");
        Stream.of(ProxySet.values())
                .flatMap(kind -> kind.in(family).stream())
                .map(IpvsCommands::set)
                .forEach(script::add);
        all.setEntries().forEach(setEntry -> script.add(IpvsCommands.member(sets.placeOf(setEntry), setEntry.entry())));
        all.servers().stream()
                .flatMap(key -> desired.server(key).stream())
                .map(IpvsCommands::serverWithItsRealOnes)
                .forEach(script::addAll);
        all.setEntries().stream()
                .flatMap(setEntry -> setEntry.boundAddress().stream())
                .map(IpvsCommands::address)
                .forEach(script::add);
        script.add(Iptables.programFor(family) + "-restore --noflush <<'END'");
        script.addAll(DryRunTools.print(family, driver -> {
            Transaction rules = driver.adopt(driver.read());
            new IpvsRules(policy, addressPolicy.aliases()).declareAll(rules);
            driver.commit(rules);
        }));
        script.add("END");
        return script;
    }
}

package io.nodeplane.daemon.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.core.explain.ExplainQuery;
import io.nodeplane.core.explain.Explanation;
import io.nodeplane.core.firewall.Packet;
import io.nodeplane.core.mode.Check;
import io.nodeplane.core.mode.Finding;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.net.Protocol;
import io.nodeplane.core.plan.EndpointVerdicts;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.status.OperatorRoutes;
import io.nodeplane.daemon.config.ConfigException;
import io.nodeplane.daemon.doctor.Firewalls;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(
        description =
                "Shows where this node sends a Service's packets, and why: its frontends, the endpoints chosen and left out, and the kernel's rules.")
final class ExplainCommand extends Subcommand {
    private static final int MOST_PACKETS = 1000;

    @Parameters(
            paramLabel = "[NAMESPACE/]NAME|IP[:PORT]",
            description = "A Service, or an address that clients connect to.")
    String question = "";

    @Option(
            names = "--connect",
            description = "Also open one TCP connection to each endpoint, and one through the Service.")
    boolean connect;

    @Mixin
    RunningProxy proxy = new RunningProxy();

    @Override
    Answer run() throws IOException {
        try {
            ExplainQuery.parse(question);
        } catch (IllegalArgumentException e) {
            throw new ConfigException(String.valueOf(e.getMessage()), e);
        }
        var given = proxy.get(
                OperatorRoutes.EXPLAIN + "?" + URLEncoder.encode(question, UTF_8), OperatorRoutes.Explanations.class);
        var answer = new OperatorRoutes.Explanations(
                given.services().stream().map(this::examine).toList());
        TextFormat text = new TextFormat();
        answer.services().forEach(service -> write(service, text));
        return new Answer(
                answer,
                text.lines().stream().skip(1).toList(),
                answer.services().stream()
                        .allMatch(service -> service.problems().isEmpty()),
                answer.services().stream()
                        .flatMap(service -> service.findings().stream())
                        .anyMatch(finding -> finding.level() != Finding.Level.OK));
    }

    /** Adds what this process can find out itself, with its caller's rights. */
    private Explanation examine(Explanation service) {
        List<Finding> findings = new ArrayList<>();
        Check firewall = new Check("firewall", findings);
        for (Explanation.Family family : service.families()) {
            SequencedMap<String, Packet> packets = new LinkedHashMap<>();
            for (Explanation.Port port : family.ports()) {
                port.routes().stream()
                        .flatMap(path -> path.chosen().stream())
                        .limit(MOST_PACKETS)
                        .forEach(chosen -> packets.put(
                                chosen.address() + " over " + port.protocol(),
                                Packet.to(IpPort.parse(chosen.address()), Protocol.valueOf(port.protocol()))));
            }
            try {
                if (!packets.isEmpty()) {
                    Firewalls.read(packets.firstEntry().getValue().family()).check(packets, firewall);
                }
            } catch (IOException e) {
                firewall.otherwiseOk("other programs' rules were not checked, which takes root: " + e.getMessage());
                break;
            }
        }
        if (connect) {
            Connections.run(service, new Check("connect", findings));
        }
        return service.with(service.pods(), findings);
    }

    private static void write(Explanation service, TextFormat text) {
        text.heading("Service " + service.service() + " on Node " + service.node()
                + (service.affinitySeconds() == 0
                        ? ""
                        : "; a client stays with its endpoint for " + service.affinitySeconds() + " s"));
        for (Explanation.Family family : service.families()) {
            for (Explanation.Port port : family.ports()) {
                for (Explanation.Path path : port.routes()) {
                    text.section(
                            family.family() + " " + port.protocol()
                                    + (port.name().isEmpty() ? "" : ", port " + port.name()) + ", " + path.policy()
                                    + " policy",
                            rows(service, path));
                }
            }
            ServicePlan.HealthCheck check = family.healthCheck();
            if (check != null) {
                text.heading(family.family() + " health check on port " + check.port()
                        + "; ready endpoints on this node: " + check.localEndpoints());
            }
            text.section(
                    family.family() + " rules in the kernel", family.kernel().rules());
            text.section("Missing from the kernel", family.kernel().missing());
            text.section("In the kernel, and not in the plan", family.kernel().unexpected());
        }
        text.section("Notes", service.notes());
        text.section("Problems", service.problems());
        text.section("Findings", TextFormat.findings(service.findings()));
    }

    private static List<String> rows(Explanation service, Explanation.Path path) {
        List<List<String>> rows = new ArrayList<>();
        path.frontends()
                .forEach(frontend -> rows.add(List.of(frontend.type(), frontend.address(), clientsOf(frontend))));
        for (EndpointVerdicts.Chosen chosen : path.chosen()) {
            rows.add(List.of(
                    "chosen",
                    chosen.address(),
                    where(service.podAt(chosen.address()), chosen.node(), chosen.slice())
                            + (chosen.weight() == 1 ? "" : ", weight " + chosen.weight())
                            + (chosen.terminating() ? ": it is terminating, but none is ready" : "")));
        }
        switch (path.action()) {
            case REJECT -> rows.add(List.of("chosen", "none", "connections are refused"));
            case DROP ->
                rows.add(List.of("chosen", "none", "packets are dropped, so that a retry may reach another node"));
            case BALANCE -> {}
        }
        path.leftOut()
                .forEach(out -> rows.add(List.of(
                        "left out",
                        out.address(),
                        where(service.podAt(out.address()), out.node(), out.slice()) + ": " + out.reason())));
        return TextFormat.table(rows);
    }

    private static String clientsOf(Explanation.FrontendInfo frontend) {
        List<String> parts = new ArrayList<>();
        if (frontend.clients() != Explanation.Clients.ALL) {
            parts.add("from " + frontend.clients());
        }
        if (frontend.sourceRanges() != null) {
            parts.add("admits "
                    + (frontend.sourceRanges().isEmpty()
                            ? "nobody"
                            : "only " + String.join(", ", frontend.sourceRanges())));
        }
        return String.join("; ", parts);
    }

    private static String where(Optional<String> pod, String node, String slice) {
        return pod.map(name -> "pod " + name + ", ").orElse("") + (node.isEmpty() ? "" : "on " + node + ", ") + "in "
                + slice;
    }
}

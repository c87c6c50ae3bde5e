package io.nodeplane.daemon.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.core.explain.ExplainQuery;
import io.nodeplane.core.explain.Explanation;
import io.nodeplane.core.plan.EndpointVerdicts;
import io.nodeplane.core.plan.ServicePlan;
import io.nodeplane.core.status.OperatorRoutes;
import io.nodeplane.daemon.config.ConfigException;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@CommandLine.Command(
        description =
                "Shows where this node sends a Service's packets, and why: its frontends, the endpoints chosen and left out, and the kernel's rules.")
final class ExplainCommand extends Subcommand {
    @Parameters(
            paramLabel = "NAMESPACE/NAME|IP:PORT",
            description = "A Service, or an address that clients connect to.")
    String question = "";

    @Mixin
    RunningProxy proxy = new RunningProxy();

    @Override
    Answer run() throws IOException {
        try {
            ExplainQuery.parse(question);
        } catch (IllegalArgumentException e) {
            throw new ConfigException(String.valueOf(e.getMessage()), e);
        }
        var answer = proxy.get(
                OperatorRoutes.EXPLAIN + "?" + URLEncoder.encode(question, UTF_8), OperatorRoutes.Explanations.class);
        TextFormat text = new TextFormat();
        answer.services().forEach(service -> write(service, text));
        return new Answer(
                answer,
                text.lines().stream().skip(1).toList(),
                answer.services().stream()
                        .allMatch(service -> service.problems().isEmpty()));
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
                            rows(path));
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
    }

    private static List<String> rows(Explanation.Path path) {
        List<List<String>> rows = new ArrayList<>();
        path.frontends()
                .forEach(frontend -> rows.add(List.of(frontend.type(), frontend.address(), clientsOf(frontend))));
        for (EndpointVerdicts.Chosen chosen : path.chosen()) {
            rows.add(List.of(
                    "chosen",
                    chosen.address(),
                    where(chosen.node(), chosen.slice())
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
                .forEach(out -> rows.add(
                        List.of("left out", out.address(), where(out.node(), out.slice()) + ": " + out.reason())));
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

    private static String where(String node, String slice) {
        return (node.isEmpty() ? "" : "on " + node + ", ") + "in " + slice;
    }
}

package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Scratch;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code status}, {@code explain} and {@code render} where something is amiss, each time on an empty node of its own. */
@Tag("daemon")
class SubcommandsIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String WEB =
            FileService.of("web", "clusterIP: 10.96.0.80, ports: [{port: 80}]").text();

    private final Namespace node = new Namespace("empty");
    private final Operator operator = new Operator(lab.variant, node);
    private final Path folder = Scratch.folder("services");

    @AfterEach
    void removeNode() {
        node.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            stat                            | the subcommands are status, explain, render and doctor
            status                          | no nodeplane answers on port 10249
            status -o yaml                  | see nodeplane status --help
            explain                         | Missing required parameter
            explain web:http                | is neither a Service nor an address
            render -f /nowhere.yaml         | /nowhere.yaml: no such file
            render -f /dev/null --proxy-mod | did you mean --proxy-mode
            """)
    void withNoAnswerThereIsOneLineAndNoOutput(String arguments, String expected) {
        operator.run(arguments.split(" ", -1)).expectOneErrorLine(expected);
    }

    @Test
    void renderNeedsNoRootNoToolsAndNoFileButItsInput() {
        Path file = Scratch.write(folder.resolve("web.yaml"), WEB);
        // The user may read the checkout wherever it is, and nothing more.
        String script = "cat " + file
                + " | setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=+dac_read_search --ambient-caps=+dac_read_search env PATH=/nowhere "
                + lab.variant.program() + " render -f -";

        assertThat(node.run("sh", "-c", script))
                .startsWith("# IPv4\n*filter\n")
                .contains("default/web has no endpoints")
                .endsWith("COMMIT\n");
        assertThat(lab.rulesIn(node)).isEmpty();
    }

    @Test
    void renderLeavesABadObjectOutAndSaysSoByItsStatus() {
        Path file = Scratch.write(
                folder.resolve("web.yaml"),
                WEB + FileService.of("bad", "clusterIP: 10.96.0.300").text());

        Operator.Said said = operator.run("render", "-f", file.toString()).expect(Operator.SOMETHING_IS_WRONG);

        assertThat(said.out()).contains("default/web");
        assertThat(said.err()).contains("web.yaml, line 4", "\"10.96.0.300\" is not an IP address");
    }

    @Test
    void outputThatCannotBeWrittenIsAnError() {
        operator.runUnder(List.of("sh", "-c", "exec \"$@\" >/dev/full", "sh"), "render", "-f", folder.toString())
                .expectOneErrorLine("cannot write the output");
    }

    @Test
    void withMetricsOnANodeAddressAndARestoreThatHangsStatusAndExplainStillAnswer() {
        node.ip("addr add 192.0.2.1/32 dev lo");
        RestoreSpy spy = new RestoreSpy(lab.variant);
        try (Daemon proxy = node.start(spy.watching(
                lab.variant.command(List.of("--services-dir=" + folder, "--metrics-bind-address=192.0.2.1:11249"))))) {
            await().until(() -> proxy.log().contains("Synced all 0 IPv6 Services"));
            operator.run("status", "--port=11249").expect(0);
            spy.hangOnce();
            Scratch.write(folder.resolve("web.yaml"), WEB);
            await().until(() -> ProcessHandle.of(proxy.pid())
                    .orElseThrow()
                    .descendants()
                    .anyMatch(child -> child.info().commandLine().orElse("").endsWith("sleep 600")));

            assertThat(operator.run("explain", "--port=11249", "default/web")
                            .expect(Operator.SOMETHING_IS_WRONG)
                            .lines())
                    .containsSubsequence("chosen none connections are refused", "Missing from the kernel");
            operator.run("explain", "--port=11249", "10.96.0.80:81")
                    .expectOneErrorLine("the address, on other ports, belongs to default/web");
        }
    }

    @Test
    void nodePortsOnNoAddressAreANoteAndATakenHealthCheckPortIsAProblem() {
        Scratch.write(
                folder.resolve("web.yaml"),
                FileService.of(
                                "web",
                                "type: NodePort, clusterIP: 'fd00::80', ports: [{name: main, port: 80, nodePort: 30080}]")
                        .backedInIpv6By(lab.net.remoteA)
                        .text());
        try (Daemon proxy = node.start(
                lab.variant.command(List.of("--services-dir=" + folder, "--nodeport-addresses=localhost")))) {
            await().until(() -> proxy.log().contains("Synced all 1 IPv6 Services"));
            assertThat(operator.run("explain", "[fd00::80]:80").expect(0).lines())
                    .endsWith("Notes", "IPv6 node ports answer on no address, as --nodeport-addresses has it");

            try (var _ = new Responder("squatter", node, Address.tcp("127.0.0.1", 31999))) {
                Scratch.write(
                        folder.resolve("lb.yaml"),
                        FileService.of(
                                        "lb",
                                        "type: LoadBalancer, clusterIP: 10.96.0.81, externalTrafficPolicy: Local, healthCheckNodePort: 31999, ports: [{port: 80}]")
                                .text());
                await().until(() -> proxy.log().contains("FailedToStartServiceHealthcheck"));

                assertThat(operator.run("status")
                                .expect(Operator.SOMETHING_IS_WRONG)
                                .out())
                        .contains("the health-check port 31999 is taken");
            }
        }
    }
}

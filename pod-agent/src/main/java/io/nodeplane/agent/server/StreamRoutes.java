package io.nodeplane.agent.server;

import io.nodeplane.agent.cri.ContainerAttempt;
import io.nodeplane.agent.cri.CriRuntime;
import io.nodeplane.agent.cri.Sandbox;
import io.nodeplane.agent.pod.PodReport;
import io.nodeplane.agent.proto.Cri;
import java.io.IOException;
import java.util.Set;
import java.util.stream.Stream;

/** exec, attach and port-forward. */
record StreamRoutes(CriRuntime runtime) {
    static final Set<String> NAMES = Set.of("exec", "attach", "portForward");

    void exec(Exchange exchange, PodReport pod, String container) throws IOException, InterruptedException {
        requireAStream(exchange);
        boolean tty = exchange.flag("tty");
        var request = Cri.ExecRequest.newBuilder()
                .setId(running(pod, container).id())
                .addAllCommand(exchange.parameters("command"))
                .setTty(tty)
                .setStdin(exchange.flag("input"))
                .setStdout(exchange.flag("output"))
                .setStderr(exchange.flag("error") && !tty);
        Relay.connect(exchange, runtime.exec(request.build()));
    }

    /** Whether there is a terminal was settled when the container was made. */
    void attach(Exchange exchange, PodReport pod, String container) throws IOException, InterruptedException {
        requireAStream(exchange);
        boolean tty = pod.pod()
                .container(container)
                .filter(podContainer -> Boolean.TRUE.equals(podContainer.spec().getTty()))
                .isPresent();
        var request = Cri.AttachRequest.newBuilder()
                .setId(running(pod, container).id())
                .setTty(tty)
                .setStdin(exchange.flag("input"))
                .setStdout(exchange.flag("output"))
                .setStderr(exchange.flag("error") && !tty);
        Relay.connect(exchange, runtime.attach(request.build()));
    }

    /** Only a WebSocket names its ports in the URL. */
    void portForward(Exchange exchange, PodReport pod) throws IOException, InterruptedException {
        Sandbox sandbox = pod.state()
                .readySandbox()
                .orElseThrow(() -> new HttpError(404, "pod " + pod.pod() + " is not running"));
        var request = Cri.PortForwardRequest.newBuilder().setSandboxId(sandbox.id());
        for (String port : exchange.parameters("port").stream()
                .flatMap(ports -> Stream.of(ports.split(",", -1)))
                .toList()) {
            if (!port.matches("[1-9]\\d{0,4}") || Integer.parseInt(port) > 65535) {
                throw new HttpError(400, '"' + port + "\" is not a port");
            }
            request.addPorts(Integer.parseInt(port));
        }
        Relay.connect(exchange, runtime.portForward(request.build()));
    }

    private static void requireAStream(Exchange exchange) throws HttpError {
        if (Stream.of("input", "output", "error").noneMatch(exchange::flag)) {
            throw new HttpError(400, "you must specify at least 1 of stdin, stdout, stderr");
        }
    }

    private static ContainerAttempt running(PodReport pod, String container) throws HttpError {
        return pod.state()
                .running(container)
                .orElseThrow(() -> new HttpError(404, "container not found (\"" + container + "\")"));
    }
}

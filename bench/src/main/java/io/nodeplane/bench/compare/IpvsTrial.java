package io.nodeplane.bench.compare;

import io.nodeplane.bench.report.Figure;
import io.nodeplane.bench.report.Subject;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Shell;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import tools.jackson.databind.json.JsonMapper;

/** A trial in a process of its own, on a kernel that has IPVS. The API server stays outside. */
public final class IpvsTrial {
    /** Clear of the slots that the parent's beds may hold. */
    private static final int SLOT = 63;

    record Order(Subject subject, Method method, int hotlinePort) {}

    private IpvsTrial() {}

    /** Takes the order in JSON. */
    public static void main(String[] arguments) throws IOException {
        Order order = JsonMapper.shared().readValue(arguments[0], Order.class);
        try (Hotline hotline = Hotline.call(order.hotlinePort());
                ControlPlane plane = ControlPlane.attachOrStart();
                Bed bed = new Bed(SLOT);
                ProxyTrial trial = new ProxyTrial(
                        order.subject(),
                        order.method(),
                        hotline,
                        hotline,
                        bed,
                        ProxyTrial.command(order.subject(), plane))) {
            if (trial.coldStart()) {
                trial.firstChange();
                trial.loneChanges();
            }
        }
    }

    static boolean needsGuest() {
        return !Files.exists(Path.of("/proc/net/ip_vs"));
    }

    static void run(Subject subject, Method method, Consumer<Figure> figures, Api api) {
        api.warmUp();
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.ofLiteral(ControlPlane.ADDRESS));
                Daemon child = new Daemon(command(new Order(subject, method, server.getLocalPort())))) {
            Thread.ofPlatform().daemon().start(() -> answer(server, api, figures));
            ProcessHandle.of(child.pid()).ifPresent(process -> process.onExit().join());
            if (child.awaitExit() != 0) {
                throw new IllegalStateException("the trial's process failed:\n" + child.endOfLog(60));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            if (needsGuest()) {
                // The next guest makes its own.
                Shell.attempt(List.of("ip", "link", "delete", "tap0"), "");
            }
        }
    }

    /** A failure here hangs up, which fails the trial. */
    private static void answer(ServerSocket server, Api api, Consumer<Figure> figures) {
        try {
            Hotline.answer(server, api, figures);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static List<String> command(Order order) {
        List<String> command = new ArrayList<>(List.of(
                "scripts/lib/with-ipvs",
                ProcessHandle.current().info().command().orElseThrow()));
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of(
                "-cp",
                System.getProperty("java.class.path"),
                IpvsTrial.class.getName(),
                JsonMapper.shared().writeValueAsString(order)));
        return command;
    }
}

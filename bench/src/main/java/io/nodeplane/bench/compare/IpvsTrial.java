package io.nodeplane.bench.compare;

import io.nodeplane.bench.report.Figure;
import io.nodeplane.bench.report.Subject;
import io.nodeplane.lab.ControlPlane;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Shell;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import tools.jackson.databind.json.JsonMapper;

/** A trial in a process of its own, on a kernel that has IPVS. The API server stays outside. */
public final class IpvsTrial {
    /** Clear of the slots that the parent's beds may hold. */
    private static final int SLOT = 63;

    record Order(Subject subject, Method method) {}

    record Findings(List<Figure> figures, List<String> notes) implements Recorder {
        @Override
        public void add(Figure figure) {
            figures.add(figure);
        }

        @Override
        public void note(String text) {
            notes.add(text);
        }
    }

    private IpvsTrial() {}

    /** Takes the order in JSON, and the file for the findings. */
    public static void main(String[] arguments) {
        Order order = JsonMapper.shared().readValue(arguments[0], Order.class);
        Findings findings = new Findings(new ArrayList<>(), new ArrayList<>());
        try (ControlPlane plane = ControlPlane.attachOrStart();
                Api api = new Api(plane);
                Bed bed = new Bed(SLOT)) {
            api.warmUp();
            try (ProxyTrial trial = new ProxyTrial(
                    order.subject(), order.method(), findings, api, bed, ProxyTrial.command(order.subject(), plane))) {
                if (trial.coldStart()) {
                    trial.firstChange();
                    trial.loneChanges();
                }
            }
        } finally {
            JsonMapper.shared().writeValue(Path.of(arguments[1]), findings);
        }
    }

    static boolean needsGuest() {
        return !Files.exists(Path.of("/proc/net/ip_vs"));
    }

    static void run(Subject subject, Method method, Recorder recorder, ControlPlane plane) {
        // A guest can write to the control plane's folder.
        Path file = plane.folder().resolve("findings-" + UUID.randomUUID());
        List<String> command = new ArrayList<>(List.of(
                "scripts/lib/with-ipvs",
                ProcessHandle.current().info().command().orElseThrow()));
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of(
                "-cp",
                System.getProperty("java.class.path"),
                IpvsTrial.class.getName(),
                JsonMapper.shared().writeValueAsString(new Order(subject, method)),
                file.toString()));
        try (Daemon child = new Daemon(command)) {
            ProcessHandle.of(child.pid()).ifPresent(process -> process.onExit().join());
            if (Files.exists(file)) {
                Findings findings = JsonMapper.shared().readValue(file, Findings.class);
                findings.figures().forEach(recorder::add);
                findings.notes().forEach(recorder::note);
            }
            if (child.awaitExit() != 0) {
                throw new IllegalStateException("the trial's process failed:\n" + child.endOfLog(60));
            }
        } finally {
            if (needsGuest()) {
                // The next guest makes its own.
                Shell.attempt(List.of("ip", "link", "delete", "tap0"), "");
            }
        }
    }
}

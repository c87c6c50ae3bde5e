package io.nodeplane.lab.node;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import io.nodeplane.lab.Wait;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A machine's container runtime, and what it holds, read without the agent's help. */
public final class Containerd {
    static final String SOCKET = "/run/containerd/containerd.sock";

    private static final String TASKS = "/run/containerd/io.containerd.runtime.v2.task/k8s.io/";

    private final Machine machine;
    private final List<String> command;
    private Daemon daemon;

    /** A container that runs. A pod's sandbox has the empty name. */
    public record Task(String id, String pod, String name, String cgroup, int oomScoreAdjustment) {}

    Containerd(Machine machine, Variant variant) {
        this.machine = machine;
        command = variant.withTools("containerd", List.of("--config=" + writeConfig(machine)));
        daemon = launch();
    }

    /** Such as {@code 1.7.24}. {@code LAB_CONTAINERD} chooses it. */
    public static String version() {
        return Shell.variable("LAB_CONTAINERD_VERSION");
    }

    public void load(Image image) {
        ctr("images import " + image.archive());
    }

    public List<String> images() {
        return ctr("images list --quiet").lines().toList();
    }

    /** The IDs of all containers and sandboxes, dead ones included. */
    public List<String> containers() {
        return ctr("containers list --quiet").lines().toList();
    }

    public List<Task> tasks() {
        return machine.list(TASKS).stream()
                .filter(id -> Files.exists(machine.file(TASKS + id + "/init.pid")))
                .flatMap(id -> Stream.of(Scratch.read(machine.file(TASKS + id + "/config.json")))
                        .filter(config -> !config.isEmpty()) // The task has just ended.
                        .map(config -> task(id, Documents.parse(config))))
                .toList();
    }

    /** The addresses that CNI has given to pods and not taken back. */
    public List<String> podAddresses() {
        return machine.list("/var/lib/cni/networks/lab").stream()
                .filter(name -> name.startsWith("10.") || name.startsWith("fd00:"))
                .toList();
    }

    public ProcessHandle process() {
        return daemon.child();
    }

    /** The first process of a running container, as the lab sees it. */
    public ProcessHandle processOf(String containerId) {
        return ProcessHandle.allProcesses()
                .filter(process -> isIn(process, containerId))
                .filter(process -> process.parent()
                        .filter(parent -> !isIn(parent, containerId))
                        .isPresent())
                .min(Comparator.comparingLong(ProcessHandle::pid))
                .orElseThrow(() -> new IllegalStateException("the container " + containerId + " has no process"));
    }

    /** Its containers go on running. */
    public void stop() {
        daemon.child().destroy();
        daemon.awaitExit();
    }

    public void start() {
        daemon = launch();
    }

    /** Moves its images and snapshots from the machine's memory into a folder of the real disk. */
    public void moveTo(Path folder) {
        stop();
        machine.sh("""
                mount --bind %1$s %1$s; mount -o remount,bind,rw %1$s
                cp -a /var/lib/containerd/. %1$s; mount --bind %1$s /var/lib/containerd
                """.formatted(folder));
        start();
    }

    private String ctr(String arguments) {
        return machine.sh("TMPDIR=/run/tmp ctr --namespace k8s.io " + arguments);
    }

    private Daemon launch() {
        Daemon started = machine.start(command);
        Wait.until(
                () -> "containerd; its log:\n" + started.endOfLog(20),
                Machine.START_UP,
                () -> started.log().contains("containerd successfully booted"));
        return started;
    }

    private static boolean isIn(ProcessHandle process, String containerId) {
        return Scratch.read(Path.of("/proc/" + process.pid() + "/cgroup")).contains(containerId);
    }

    private static Task task(String id, JsonNode spec) {
        JsonNode annotations = spec.path("annotations");
        return new Task(
                id,
                annotations.path("io.kubernetes.cri.sandbox-name").asString(""),
                annotations.path("io.kubernetes.cri.container-name").asString(""),
                cgroup(spec.at("/linux/cgroupsPath").asString("")),
                spec.at("/process/oomScoreAdj").asInt(0));
    }

    /** For systemd, the runtime is told {@code SLICE:PREFIX:ID}, and each dash in the slice is a step down the tree. */
    private static String cgroup(String told) {
        String[] parts = told.split(":", -1);
        if (parts.length != 3) {
            return told;
        }
        String slice = parts[0];
        StringBuilder path = new StringBuilder();
        for (int dash = slice.indexOf('-'); dash > 0; dash = slice.indexOf('-', dash + 1)) {
            path.append('/').append(slice, 0, dash).append(".slice");
        }
        return "%s/%s/%s-%s.scope".formatted(path, slice, parts[1], parts[2]);
    }

    private static Path writeConfig(Machine machine) {
        Path folder = Scratch.folder("containerd");
        var ranges = machine.podCidrs().stream()
                .map(cidr -> List.of(Map.of("subnet", cidr)))
                .toList();
        var routes = machine.podCidrs().stream()
                .map(cidr -> Map.of("dst", cidr.contains(":") ? "::/0" : "0.0.0.0/0"))
                .toList();
        Scratch.write(folder.resolve("lab.conflist"), """
                {"cniVersion": "1.0.0", "name": "lab", "plugins": [
                  {"type": "ptp", "ipam": {"type": "host-local", "ranges": %s, "routes": %s}},
                  {"type": "portmap", "capabilities": {"portMappings": true}}]}
                """.formatted(Documents.json(ranges), Documents.json(routes)));
        return Scratch.write(folder.resolve("config.toml"), """
                version = 2
                disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
                [plugins."io.containerd.grpc.v1.cri"]
                sandbox_image = "%s"
                # The lab may lack the right to lower a score, and the right to load a profile.
                restrict_oom_score_adj = true
                disable_apparmor = true
                enable_cdi = true
                cdi_spec_dirs = ["/var/lib/cdi"]
                cni = {bin_dir = "%s", conf_dir = "%s"}
                [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
                runtime_type = "io.containerd.runc.v2"
                options = {SystemdCgroup = %s}
                """.formatted(
                        Image.PAUSE, Shell.variable("CNI_BIN"), folder, machine.runsSystemd()));
    }
}

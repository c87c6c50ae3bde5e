package io.nodeplane.it.node;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.node.Containerd;
import io.nodeplane.lab.node.Machine;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Reads a machine's cgroup files, of either version. */
record Cgroups(Machine machine) {
    static final String ROOT = "/sys/fs/cgroup";

    private static final List<String> VERSION_1_LIMITS = List.of(
            "cpu.shares",
            "cpu.cfs_quota_us",
            "cpu.cfs_period_us",
            "memory.limit_in_bytes",
            "memory.memsw.limit_in_bytes",
            "pids.max");
    private static final List<String> VERSION_2_LIMITS = List.of(
            "cpu.weight",
            "cpu.max",
            "memory.max",
            "memory.high",
            "memory.min",
            "memory.swap.max",
            "memory.oom.group",
            "pids.max");

    boolean isVersion2() {
        return Files.exists(machine.file(ROOT + "/cgroup.controllers"));
    }

    /** Each file of a group that holds a limit, with its content. */
    Map<String, String> limits(String group) {
        return (isVersion2() ? VERSION_2_LIMITS : VERSION_1_LIMITS)
                .stream().collect(toMap(file -> file, file -> read(group, file)));
    }

    String memoryLimit(String group) {
        return read(group, isVersion2() ? "memory.max" : "memory.limit_in_bytes");
    }

    /** In microseconds of each period. */
    String cpuQuota(String group) {
        return read(group, isVersion2() ? "cpu.max" : "cpu.cfs_quota_us").split(" ", -1)[0];
    }

    /** The folders of all groups, in every hierarchy. */
    List<String> all() {
        // Groups vanish while find walks, which it reports and survives.
        return machine.sh("find " + ROOT + " -type d 2>/dev/null || true")
                .lines()
                .toList();
    }

    /** The group of all pods, or of the QoS class that is named. */
    String ofPods(String... qos) {
        return machine.runsSystemd()
                ? "/kubepods.slice"
                        + Stream.of(qos).map("/kubepods-%s.slice"::formatted).collect(joining())
                : "/kubepods" + Stream.of(qos).map("/%s"::formatted).collect(joining());
    }

    /** What there is of the pods' slices: loaded units, unit files, drop-ins and groups. */
    List<String> tracesOfPodSlices() {
        Stream<String> known = machine.sh("systemctl list-units --all --plain --full --no-legend; find /run/systemd")
                .lines();
        return Stream.concat(known, all().stream())
                .filter(trace -> trace.matches(".*-pod[\\da-f_]+\\.slice.*"))
                .toList();
    }

    static String of(Scenario lab, LabPod pod) {
        return lab.node().containerd().tasks().stream()
                .filter(task -> task.id().equals(pod.containerId()))
                .map(Containerd.Task::cgroup)
                .findFirst()
                .orElseThrow(() -> new AssertionError("the container of " + pod.name() + " does not run"));
    }

    static String parentOf(String group) {
        return group.substring(0, group.lastIndexOf('/'));
    }

    private String read(String group, String file) {
        String hierarchy = isVersion2() ? "" : "/" + file.substring(0, file.indexOf('.'));
        return Scratch.read(machine.file(ROOT + hierarchy + group + "/" + file)).strip();
    }
}

package io.nodeplane.it;

import io.nodeplane.lab.Shell;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/** A limit on a program and its children, as a container has. scripts/lib/with-cgroups removes the group afterwards. */
record Cgroup(Path folder) {
    private static final Path ROOT = Path.of("/sys/fs/cgroup");
    private static final boolean VERSION_2 = Files.exists(ROOT.resolve("cgroup.controllers"));

    static Cgroup withMemory(int mebibytes) {
        Cgroup group = create("memory");
        String bytes = Long.toString((long) mebibytes << 20);
        group.set(VERSION_2 ? "memory.max" : "memory.limit_in_bytes", bytes);
        String swap = VERSION_2 ? "memory.swap.max" : "memory.memsw.limit_in_bytes";
        if (Files.exists(group.folder.resolve(swap))) {
            group.set(swap, VERSION_2 ? "0" : bytes);
        }
        return group;
    }

    static Cgroup withTasks(int most) {
        Cgroup group = create("pids");
        group.set("pids.max", Integer.toString(most));
        return group;
    }

    List<String> around(List<String> command) {
        return Stream.concat(
                        Stream.of("sh", "-ec", "echo $$ >\"$0\"/cgroup.procs; exec \"$@\"", folder.toString()),
                        command.stream())
                .toList();
    }

    /** How many of the group's processes the kernel has killed for lack of memory. */
    long oomKills() {
        return Shell.run(
                        "cat",
                        folder.resolve(VERSION_2 ? "memory.events" : "memory.oom_control")
                                .toString())
                .lines()
                .filter(line -> line.startsWith("oom_kill "))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .findFirst()
                .orElseThrow();
    }

    private static Cgroup create(String controller) {
        Shell.variable("NODEPLANE_OWN_CGROUPS");
        Path folder = (VERSION_2 ? ROOT : ROOT.resolve(controller)).resolve("proxy-" + UUID.randomUUID());
        Shell.run("mkdir", folder.toString());
        return new Cgroup(folder);
    }

    private void set(String file, String value) {
        Shell.run("sh", "-ec", "echo \"$1\" >\"$0\"", folder.resolve(file).toString(), value);
    }
}

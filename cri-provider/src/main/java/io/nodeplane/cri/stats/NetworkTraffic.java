package io.nodeplane.cri.stats;

import io.nodeplane.agent.host.KernelFiles;
import io.nodeplane.cri.cgroup.Cgroup;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** What one interface has carried, as {@code /proc/PID/net/dev} has it. */
record NetworkTraffic(String name, Direction received, Direction sent) {
    /** The interfaces that cAdvisor leaves out. */
    private static final Pattern UNINTERESTING = Pattern.compile("(lo|veth|docker|nerdctl).*");

    private static final int COLUMNS_OF_A_DIRECTION = 8;

    record Direction(long bytes, long packets, long errors, long dropped) {
        static Direction in(String[] words, int first) {
            return new Direction(
                    Long.parseLong(words[first]),
                    Long.parseLong(words[first + 1]),
                    Long.parseLong(words[first + 2]),
                    Long.parseLong(words[first + 3]));
        }
    }

    static List<NetworkTraffic> ofTheMachine() {
        return of(Path.of("/proc/self"));
    }

    /** Empty if the sandbox has no process that we can see. */
    static List<NetworkTraffic> ofSandbox(Optional<Cgroup> sandbox) {
        return sandbox.flatMap(Cgroup::anyProcess).map(NetworkTraffic::of).orElse(List.of());
    }

    private static List<NetworkTraffic> of(Path process) {
        return KernelFiles.text(process.resolve("net/dev"))
                .lines()
                .skip(2)
                .map(line -> line.strip().split("[: ]+", -1))
                .filter(words -> words.length > 2 * COLUMNS_OF_A_DIRECTION
                        && !UNINTERESTING.matcher(words[0]).matches())
                .map(words -> new NetworkTraffic(
                        words[0], Direction.in(words, 1), Direction.in(words, 1 + COLUMNS_OF_A_DIRECTION)))
                .toList();
    }
}

package io.nodeplane.lab;

import java.time.Duration;
import java.util.List;

/** Other programs that get in the proxy's way. Each is in force when it is returned, and until it is closed. */
public final class Interference {
    private static final Duration LONGEST_START = Duration.ofMinutes(2);

    private Interference() {}

    /** Holds the lock that the legacy tools take, and ends by itself after that time. */
    public static Daemon holdXtablesLock(Duration longest) {
        return start("held", "flock", "/run/xtables.lock", "sh", "-c", "echo held; exec sleep " + longest.toSeconds());
    }

    /** Makes a system call fail in the process, but not in the tools that it starts. The log shows each failure. */
    public static Daemon failSystemCall(long pid, String call, String errno) {
        return start(
                "attached",
                "strace",
                "--follow-forks",
                "--detach-on=execve",
                "--trace=" + call,
                "--inject=" + call + ":error=" + errno,
                "--attach=" + pid);
    }

    /**
     * Commits to a table that no proxy uses, as a busy network plugin does, for ten minutes at most. With nftables that
     * is 20 times a second. The legacy tools need two processes and the xtables lock for it, and do it once a second.
     */
    public static Daemon commitSteadily(Namespace node, Variant variant) {
        String script = variant.tools().equals("nft") ? """
                  nft 'add table ip cni; delete table ip cni' && echo committing
                  exec 3<> <(:)
                  for _ in {1..12000}; do echo 'add table ip cni; delete table ip cni'; read -rt 0.05 -u 3; done |
                    nft --interactive >/dev/null
                  """ : """
                  for _ in {1..600}; do
                    iptables-legacy -w -t mangle -N cni; iptables-legacy -w -t mangle -X cni && echo committing; sleep 1
                  done
                  """;
        return start("committing", "nsenter", "--net=/run/netns/" + node.name(), "bash", "-c", script);
    }

    private static Daemon start(String signOfReadiness, String... command) {
        Daemon program = new Daemon(List.of(command));
        Wait.until(
                () -> command[0] + "; its log:\n" + program.log(),
                LONGEST_START,
                () -> program.log().contains(signOfReadiness));
        return program;
    }
}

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

    private static Daemon start(String signOfReadiness, String... command) {
        Daemon program = new Daemon(List.of(command));
        Wait.until(
                () -> command[0] + "; its log:\n" + program.log(),
                LONGEST_START,
                () -> program.log().contains(signOfReadiness));
        return program;
    }
}

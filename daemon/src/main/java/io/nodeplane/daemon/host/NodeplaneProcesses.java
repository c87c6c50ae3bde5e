package io.nodeplane.daemon.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Comparator.comparing;

import io.nodeplane.netlink.NamespaceLock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The nodeplane processes in this network namespace, and the lock that only one of them holds. */
public final class NodeplaneProcesses {
    /** The lock's number: "npln" in ASCII. */
    private static final NamespaceLock LOCK = new NamespaceLock(0x6e706c6e);

    /** Held by a process that waits for that lock. */
    private static final NamespaceLock WAITING = new NamespaceLock(0x6e706c6f);

    private static final String MAIN_CLASS = "io.nodeplane.daemon.Main";

    /** How a nodeplane was started. */
    public record Invocation(List<String> arguments, Path directory) {}

    private NodeplaneProcesses() {}

    /**
     * Takes the lock that only one nodeplane on the node can hold, until the process ends. Returns whether we hold it.
     */
    public static boolean tryLock() throws IOException {
        if (LOCK.tryAcquire()) {
            WAITING.release();
            return true;
        }
        var _ = WAITING.tryAcquire();
        return false;
    }

    public static boolean isLocked() throws IOException {
        return LOCK.isHeld();
    }

    /** Whether a process has asked for the lock in vain, and still runs. False if that cannot be told. */
    public static boolean isOneWaiting() {
        try {
            return WAITING.isHeld();
        } catch (IOException withoutProc) {
            return false;
        }
    }

    /**
     * Each nodeplane that this user runs from this installation, oldest first. Other processes are not trusted, as
     * their flags could name any credential plugin.
     */
    public static List<Invocation> nodeplanes() {
        return ProcessHandle.allProcesses()
                .sorted(comparing(process -> process.info().startInstant().orElse(Instant.MAX)))
                .flatMap(process -> invocationOf(process).stream())
                .toList();
    }

    private static Optional<Invocation> invocationOf(ProcessHandle process) {
        try {
            if (!shares(process, "exe")
                    || !shares(process, "ns/net")
                    || !shares(process, "root")
                    || !Files.getOwner(entry(process, "stat"))
                            .equals(Files.getOwner(entry(ProcessHandle.current(), "stat")))) {
                return Optional.empty();
            }
            List<String> words =
                    List.of(new String(Files.readAllBytes(entry(process, "cmdline")), UTF_8).split("\0", -1));
            int main = words.indexOf(MAIN_CLASS);
            return main < 0
                    ? Optional.empty()
                    : Optional.of(new Invocation(
                            words.subList(main + 1, words.size() - 1), Files.readSymbolicLink(entry(process, "cwd"))));
        } catch (IOException endedOrNotOursToSee) {
            return Optional.empty();
        }
    }

    private static boolean shares(ProcessHandle process, String name) throws IOException {
        return Files.isSameFile(entry(process, name), Path.of("/proc/self", name));
    }

    private static Path entry(ProcessHandle process, String name) {
        return Path.of("/proc", Long.toString(process.pid()), name);
    }
}

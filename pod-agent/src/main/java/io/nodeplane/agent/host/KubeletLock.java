package io.nodeplane.agent.host;

import io.nodeplane.agent.task.Failures;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;

/** A kubelet kills every pod that it does not know, and so does the agent, so a node can have only one of them. */
public final class KubeletLock {
    private KubeletLock() {}

    /** Throws if a kubelet runs on this node, or another agent has this root. The lock lasts for as long as it is reachable. */
    public static FileLock exclude(Path root) throws IOException {
        Path network = Files.readSymbolicLink(Path.of("/proc/self/ns/net"));
        for (Path process : Directories.list(Path.of("/proc"))) {
            if (Directories.nameOf(process).matches("\\d+")
                    && KernelFiles.text(process.resolve("comm")).equals("kubelet")
                    && isIn(network, process)) {
                throw new IOException("a kubelet is running on this node (process " + Directories.nameOf(process)
                        + "); stop it, or leave out --pod-agent");
            }
        }
        FileLock lock = lock(root);
        // A kubelet that this process cannot see, as from inside a container, still answers here.
        for (String socket : List.of("pod-resources/kubelet.sock", "device-plugins/kubelet.sock")) {
            if (answers(root.resolve(socket))) {
                throw new IOException(
                        "a kubelet is running with the root " + root + "; stop it, or leave out --pod-agent");
            }
        }
        return lock;
    }

    /** Throws if another agent has this root. It is for an agent that may run beside a kubelet. */
    public static FileLock lock(Path root) throws IOException {
        FileLock lock;
        try {
            Directories.make(root, 0750);
            lock = FileChannel.open(root.resolve("nodeplane.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)
                    .tryLock();
        } catch (IOException e) {
            throw new IOException(
                    "--root-dir: " + Failures.describe(e) + "; name a folder that this user can write to", e);
        }
        if (lock == null) {
            throw new IOException("another pod agent is running with the root " + root + "; stop it first");
        }
        return lock;
    }

    /** A kubelet in another network namespace is another node's, as with nodes that are containers. */
    private static boolean isIn(Path network, Path process) {
        try {
            return Files.readSymbolicLink(process.resolve("ns/net")).equals(network);
        } catch (IOException _) {
            return false;
        }
    }

    private static boolean answers(Path socket) {
        try {
            SocketChannel.open(UnixDomainSocketAddress.of(socket)).close();
            return true;
        } catch (IOException _) {
            return false;
        }
    }
}

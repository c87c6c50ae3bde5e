package io.nodeplane.core.lock;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** A kube-proxy that runs in this network namespace. From a pod, the host's processes cannot be seen. */
public final class KubeProxyProcess {
    private KubeProxyProcess() {}

    public static Optional<ProcessHandle> find() {
        return ProcessHandle.allProcesses()
                .filter(KubeProxyProcess::isKubeProxy)
                .findAny();
    }

    /** False once the process has ended. */
    static boolean isKubeProxy(ProcessHandle process) {
        Path folder = Path.of("/proc", Long.toString(process.pid()));
        try {
            return Files.readSymbolicLink(folder.resolve("exe")).endsWith("kube-proxy")
                    && Files.isSameFile(folder.resolve("ns/net"), Path.of("/proc/self/ns/net"));
        } catch (IOException endedOrNotOursToSee) {
            return false;
        }
    }
}

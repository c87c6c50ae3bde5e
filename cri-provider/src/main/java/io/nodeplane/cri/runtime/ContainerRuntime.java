package io.nodeplane.cri.runtime;

import io.nodeplane.cri.proto.Cri;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a pod's worker needs of a runtime. Every call but a pull and a command has a deadline. */
public interface ContainerRuntime {
    /** The prefix of a container ID in the API, such as {@code containerd}. */
    String name() throws IOException, InterruptedException;

    /** Reads the pod's state from the runtime. Whatever has not changed is taken from {@code known}. */
    PodState observe(String podUid, PodState known) throws IOException, InterruptedException;

    void runSandbox(Cri.SandboxConfig config, String handler) throws IOException, InterruptedException;

    void stopSandbox(String id) throws IOException, InterruptedException;

    void removeSandbox(String id) throws IOException, InterruptedException;

    /** Returns the new container's ID. */
    String create(String sandboxId, Cri.SandboxConfig sandbox, Cri.ContainerConfig config)
            throws IOException, InterruptedException;

    void start(String id) throws IOException, InterruptedException;

    void stop(String id, Duration grace) throws IOException, InterruptedException;

    void remove(String id) throws IOException, InterruptedException;

    void resize(String id, Cri.Resources resources) throws IOException, InterruptedException;

    /** The stats of all containers, by container ID. */
    Map<String, Cri.ContainerStats> stats() throws IOException, InterruptedException;

    /** Empty if the command outlasts the timeout. A timeout of zero is none. */
    Optional<Cri.ExecSyncReply> execute(String id, List<String> command, Duration timeout)
            throws IOException, InterruptedException;
}

package io.nodeplane.lab.node;

import com.google.protobuf.MessageLite;
import io.grpc.ManagedChannel;
import io.nodeplane.cri.proto.Cri;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Starts pods with the three CRI calls that any agent must make, and nothing else. Closing removes them. */
public final class BarePods implements AutoCloseable {
    private static final Cri.Namespaces OWN_PROCESSES =
            Cri.Namespaces.newBuilder().setPid(Cri.Namespaces.Mode.CONTAINER).build();

    private final ManagedChannel runtime;
    private final Queue<Cri.Text> sandboxes = new ConcurrentLinkedQueue<>();

    /** No agent may run on the machine, as it would remove them. */
    public BarePods(Machine machine) {
        machine.sh("mkdir /var/log/bare");
        runtime = PluginSocket.connect(machine, Containerd.SOCKET);
    }

    /** Returns when the container runs. Any thread may call this. */
    public void start(String name) {
        Cri.SandboxConfig.Builder sandbox = Cri.SandboxConfig.newBuilder()
                .setMetadata(Cri.SandboxMetadata.newBuilder()
                        .setName(name)
                        .setUid(name)
                        .setNamespace("bare"))
                .setHostname(name)
                .setLogDirectory("/var/log/bare")
                .setLinux(Cri.SandboxConfig.Linux.newBuilder()
                        .setCgroupParent("/bare")
                        .setSecurity(Cri.SandboxSecurity.newBuilder().setNamespaces(OWN_PROCESSES)));
        Cri.ContainerConfig.Builder container = Cri.ContainerConfig.newBuilder()
                .setMetadata(Cri.ContainerMetadata.newBuilder().setName("main"))
                .setImage(Cri.ImageSpec.newBuilder().setImage(Image.BUSYBOX))
                .setLogPath(name + ".log")
                .setLinux(Cri.ContainerConfig.Linux.newBuilder()
                        .setSecurity(Cri.ContainerSecurity.newBuilder().setNamespaces(OWN_PROCESSES)));
        Cri.Text id = call(
                "RunPodSandbox",
                Cri.RunSandboxRequest.newBuilder().setConfig(sandbox).build());
        sandboxes.add(id);
        Cri.CreateContainerRequest creation = Cri.CreateContainerRequest.newBuilder()
                .setSandboxId(id.getValue())
                .setSandboxConfig(sandbox)
                .setConfig(container)
                .build();
        call("StartContainer", call("CreateContainer", creation));
    }

    @Override
    public void close() {
        sandboxes.parallelStream().forEach(id -> call("RemovePodSandbox", id));
        runtime.shutdownNow();
    }

    private Cri.Text call(String method, MessageLite request) {
        return PluginSocket.call(
                runtime, "runtime.v1.RuntimeService/" + method, request, Cri.Text.getDefaultInstance());
    }
}

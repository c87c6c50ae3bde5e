package io.nodeplane.example;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.nodeplane.provider.LogOptions;
import io.nodeplane.provider.PodProvider;
import io.nodeplane.provider.ProviderException;
import io.nodeplane.provider.ProviderNode;
import io.nodeplane.provider.ProviderPod;
import io.nodeplane.provider.Terminal;
import io.nodeplane.provider.Tunnel;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Runs a pod's command as a process of the host, as the agent's own user and with no isolation. The image is ignored.
 * Whoever can create a pod on its Node can do all that this user can.
 */
public final class HostProcessProvider implements PodProvider {
    private final Map<String, HostProcess> processes = new ConcurrentHashMap<>();
    private volatile Optional<ProviderNode> node = Optional.empty();

    @Override
    public String name() {
        return "host-process";
    }

    @Override
    public void start(ProviderNode ourNode) throws IOException {
        Files.createDirectories(ourNode.folder());
        node = Optional.of(ourNode);
        // Only a parent learns an exit code, so what an earlier agent has started cannot be adopted.
        for (ObjectMeta pod : list()) {
            HostProcess.killOrphan(folderOf(pod.getUid()));
        }
    }

    @Override
    public List<String> unsupported(Pod pod) {
        PodSpec spec = pod.getSpec();
        Container container = spec.getContainers().getFirst();
        List<String> fields = new ArrayList<>();
        if (spec.getContainers().size() + spec.getInitContainers().size() > 1) {
            fields.add("more than one container");
        }
        if (container.getCommand().isEmpty()) {
            fields.add("a container without a command");
        }
        if (!container.getVolumeMounts().isEmpty()) {
            fields.add("volumeMounts (set automountServiceAccountToken: false too)");
        }
        return fields;
    }

    @Override
    public void create(ProviderPod pod) throws IOException, InterruptedException {
        if (!processes.containsKey(pod.uid())) {
            List<String> ips = node.orElseThrow().addresses();
            Container container =
                    pod.resolve(pod.pod().getSpec().getContainers().getFirst().getName(), ips);
            HostProcess process = new HostProcess(pod, container, ips, Files.createDirectories(folderOf(pod.uid())));
            processes.put(pod.uid(), process);
            process.start();
        }
    }

    @Override
    public void update(ProviderPod pod) {
        // Nothing that can change in a pod has a meaning for its process.
    }

    @Override
    public void stop(String uid, Duration grace) throws ProviderException {
        find(uid).stop(grace);
    }

    @Override
    public void delete(String uid) throws IOException, InterruptedException {
        HostProcess process = processes.remove(uid);
        if (process != null) {
            process.stop(Duration.ZERO);
            process.awaitEnd();
        }
        HostProcess.erase(folderOf(uid));
    }

    @Override
    public List<ObjectMeta> list() throws IOException {
        try (Stream<Path> folders = Files.list(node.orElseThrow().folder())) {
            return folders.map(folder -> {
                        ObjectMeta pod = new ObjectMeta();
                        pod.setUid(folder.getFileName().toString());
                        return pod;
                    })
                    .toList();
        }
    }

    @Override
    public void logs(String uid, String container, LogOptions options, OutputStream out)
            throws IOException, InterruptedException {
        HostProcess process = find(uid);
        if (options.previous()
                || options.timestamps()
                || options.since().isPresent()
                || options.tailLines().isPresent()
                || options.limitBytes().isPresent()) {
            throw ProviderException.unsupported("of the options of kubectl logs, host-process has only --follow");
        }
        process.copyLog(out, options.follow());
    }

    @Override
    public void exec(String uid, String container, List<String> command, Terminal client)
            throws IOException, InterruptedException {
        ProcessBuilder builder = find(uid).builder(command);
        client.serve((stdin, stdout, stderr) -> {
            Process process = builder.start();
            try {
                pump(stdin, process.getOutputStream(), process.getOutputStream());
                List<Thread> outputs = List.of(
                        pump(process.getInputStream(), stdout, process.getInputStream()),
                        pump(process.getErrorStream(), stderr, process.getErrorStream()));
                for (Thread output : outputs) {
                    output.join();
                }
                return process.waitFor();
            } finally {
                process.destroyForcibly();
            }
        });
    }

    @Override
    public void portForward(String uid, Tunnel client) throws IOException, InterruptedException {
        var _ = find(uid);
        client.serve((port, fromClient, toClient) -> {
            try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
                pump(fromClient, socket.getOutputStream(), socket::shutdownOutput);
                pump(socket.getInputStream(), toClient, socket).join();
            }
        });
    }

    private HostProcess find(String uid) throws ProviderException {
        return Optional.ofNullable(processes.get(uid))
                .orElseThrow(() -> ProviderException.absent("no process has the UID " + uid));
    }

    private Path folderOf(String uid) {
        return node.orElseThrow().folder().resolve(uid);
    }

    private static Thread pump(InputStream from, OutputStream to, Closeable afterwards) {
        return Thread.ofPlatform().daemon().start(() -> {
            try (afterwards) {
                byte[] buffer = new byte[8192];
                for (int count = from.read(buffer); count >= 0; count = from.read(buffer)) {
                    to.write(buffer, 0, count);
                    to.flush();
                }
            } catch (IOException _) {
                // One end has gone, which ends the stream.
            }
        });
    }
}

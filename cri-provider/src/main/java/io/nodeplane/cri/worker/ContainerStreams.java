package io.nodeplane.cri.worker;

import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.nodeplane.agent.host.PodFolders;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.task.Loop;
import io.nodeplane.cri.log.LogQuery;
import io.nodeplane.cri.log.LogReader;
import io.nodeplane.cri.log.LogRotation;
import io.nodeplane.cri.log.LogWatcher;
import io.nodeplane.cri.plan.ContainerView;
import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.CriRuntime;
import io.nodeplane.cri.runtime.Sandbox;
import io.nodeplane.provider.LogOptions;
import io.nodeplane.provider.ProviderException;
import io.nodeplane.provider.Terminal;
import io.nodeplane.provider.Tunnel;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Logs, exec, attach and port-forward. The runtime serves all but the first itself, so their clients are passed on to it. */
public final class ContainerStreams {
    private static final Duration POLL_WITHOUT_INOTIFY = Duration.ofMillis(500);
    private static final Map<String, String> WAITING_IN_WORDS =
            Map.of("ErrImagePull", "image can't be pulled", "ImagePullBackOff", "trying and failing to pull image");

    private final CriRuntime runtime;
    private final PodFolders folders;
    private final LogRotation.Guard guard;
    private final LogWatcher watcher = new LogWatcher();

    public ContainerStreams(CriRuntime runtime, PodFolders folders, LogRotation.Guard guard) {
        this.runtime = runtime;
        this.folders = folders;
        this.guard = guard;
    }

    public void logs(PodWorker worker, String container, LogOptions options, OutputStream out)
            throws IOException, InterruptedException {
        PodReport report = worker.report();
        LogQuery query = new LogQuery(
                options.timestamps(),
                options.since().orElse(Instant.EPOCH),
                options.tailLines(),
                options.limitBytes().orElse(Long.MAX_VALUE));
        ContainerAttempt attempt = choose(report, container, options.previous());
        if (options.follow()) {
            follow(worker, attempt, query, out);
        } else {
            new LogReader(folders.log(report.pod(), container, attempt.number()), guard).copy(query, out);
        }
    }

    public void exec(PodReport pod, String container, List<String> command, Terminal client)
            throws IOException, InterruptedException {
        var request = Cri.ExecRequest.newBuilder()
                .setId(running(pod, container).id())
                .addAllCommand(command)
                .setTty(client.isTty())
                .setStdin(client.hasStdin())
                .setStdout(client.hasStdout())
                .setStderr(client.hasStderr());
        client.relayTo(runtime.exec(request.build()));
    }

    /** Whether there is a terminal was settled when the container was made. */
    public void attach(PodReport pod, String container, Terminal client) throws IOException, InterruptedException {
        boolean tty = pod.pod()
                .container(container)
                .filter(podContainer -> Boolean.TRUE.equals(podContainer.spec().getTty()))
                .isPresent();
        var request = Cri.AttachRequest.newBuilder()
                .setId(running(pod, container).id())
                .setTty(tty)
                .setStdin(client.hasStdin())
                .setStdout(client.hasStdout())
                .setStderr(client.hasStderr() && !tty);
        client.relayTo(runtime.attach(request.build()));
    }

    public void portForward(PodReport pod, Tunnel client) throws IOException, InterruptedException {
        Sandbox sandbox = pod.state()
                .readySandbox()
                .orElseThrow(() -> ProviderException.absent("pod " + pod.pod() + " is not running"));
        var request =
                Cri.PortForwardRequest.newBuilder().setSandboxId(sandbox.id()).addAllPorts(client.ports());
        client.relayTo(runtime.portForward(request.build()));
    }

    /** Sleeps until the log grows, the container ends or the client goes. */
    private void follow(PodWorker worker, ContainerAttempt attempt, LogQuery query, OutputStream out)
            throws IOException, InterruptedException {
        Path log = folders.log(worker.report().pod(), attempt.name(), attempt.number());
        Semaphore changes = new Semaphore(0);
        Runnable wake = changes::release;

        Runnable leavePod = worker.subscribe(wake);
        Optional<Runnable> leaveFolder = watch(log, wake);
        Duration longestSleep = leaveFolder.isPresent() ? Loop.WHEN_WOKEN : POLL_WITHOUT_INOTIFY;
        try {
            new LogReader(log, guard).follow(query, out, () -> mayBeRunning(worker, attempt), () -> {
                var _ = changes.tryAcquire(longestSleep.toMillis(), TimeUnit.MILLISECONDS);
                changes.drainPermits();
            });
        } finally {
            leavePod.run();
            leaveFolder.ifPresent(Runnable::run);
        }
    }

    private Optional<Runnable> watch(Path log, Runnable listener) {
        try {
            return Optional.of(watcher.subscribe(log, listener));
        } catch (IOException _) {
            return Optional.empty();
        }
    }

    private static boolean mayBeRunning(PodWorker worker, ContainerAttempt attempt) {
        return worker.report().state().attempts().stream()
                .anyMatch(each -> each.id().equals(attempt.id()) && each.mayBeRunning());
    }

    /** While a container waits, its last attempt is both the current and the previous one. */
    private static ContainerAttempt choose(PodReport report, String container, boolean previous)
            throws ProviderException {
        Optional<ContainerStatus> status = NodePod.statusOf(container, report.status());
        Optional<String> waiting = NodePod.waitingReason(container, report.status());
        Optional<String> id = previous
                ? status.map(ContainerStatus::getLastState)
                        .map(ContainerState::getTerminated)
                        .map(ContainerStateTerminated::getContainerID)
                : status.map(ContainerStatus::getContainerID);
        String subject =
                "container \"" + container + "\" in pod \"" + report.pod().name() + '"';
        String state = waiting.map(reason -> " is waiting to start: " + WAITING_IN_WORDS.getOrDefault(reason, reason))
                .orElse(" is not available");
        String complaint = previous ? "previous terminated " + subject + " not found" : subject + state;
        return report.state().attempts().stream()
                .filter(attempt -> attempt.id().equals(ContainerView.bareId(id.orElse(""))))
                .findFirst()
                .orElseThrow(() -> ProviderException.rejected(complaint));
    }

    private static ContainerAttempt running(PodReport pod, String container) throws ProviderException {
        return pod.state()
                .running(container)
                .orElseThrow(() -> ProviderException.absent("container not found (\"" + container + "\")"));
    }
}

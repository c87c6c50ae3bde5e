package io.nodeplane.example;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateRunning;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.nodeplane.provider.ProviderPod;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** One pod's process, which a thread of its own starts, watches and restarts. */
final class HostProcess {
    private static final Duration BACK_OFF = Duration.ofSeconds(10);
    private static final Duration LOG_POLL = Duration.ofMillis(100);
    private static final String LOG = "log";
    private static final String PID = "pid";
    private static final int NOT_STARTED = 128;

    private final ProviderPod pod;
    private final Container container;
    private final List<String> ips;
    private final Path folder;
    private final Thread supervisor = Thread.ofVirtual().unstarted(this::supervise);
    private final CountDownLatch stopping = new CountDownLatch(1);

    private Optional<Process> process = Optional.empty();

    HostProcess(ProviderPod pod, Container container, List<String> ips, Path folder) {
        this.pod = pod;
        this.container = container;
        this.ips = ips;
        this.folder = folder;
    }

    void start() {
        supervisor.start();
    }

    synchronized void stop(Duration grace) {
        stopping.countDown();
        process.ifPresent(running -> {
            List<ProcessHandle> family = familyOf(running.toHandle());
            family.forEach(ProcessHandle::destroy);
            CompletableFuture.delayedExecutor(grace.toMillis(), TimeUnit.MILLISECONDS)
                    .execute(() -> family.forEach(ProcessHandle::destroyForcibly));
        });
    }

    void awaitEnd() throws InterruptedException {
        supervisor.join();
    }

    /** A command with the container's variables, and none of the agent's but its PATH. */
    ProcessBuilder builder(List<String> command) {
        ProcessBuilder builder =
                new ProcessBuilder(command).directory(Path.of("/").toFile());
        builder.environment().keySet().retainAll(Set.of("PATH"));
        container
                .getEnv()
                .forEach(variable ->
                        builder.environment().put(variable.getName(), requireNonNullElse(variable.getValue(), "")));
        return builder;
    }

    void copyLog(OutputStream out, boolean follow) throws IOException, InterruptedException {
        try (InputStream log = Files.newInputStream(folder.resolve(LOG))) {
            while (follow && isRunning()) {
                log.transferTo(out);
                out.flush();
                Thread.sleep(LOG_POLL);
            }
            log.transferTo(out);
        }
    }

    static void killOrphan(Path folder) throws IOException {
        if (Files.exists(folder.resolve(PID))) {
            String written = Files.readString(folder.resolve(PID));
            ProcessHandle.allProcesses()
                    .filter(any -> identityOf(any).equals(written))
                    .forEach(orphan -> familyOf(orphan).forEach(ProcessHandle::destroyForcibly));
        }
    }

    static void erase(Path folder) throws IOException {
        for (Path path : List.of(folder.resolve(LOG), folder.resolve(PID), folder)) {
            Files.deleteIfExists(path);
        }
    }

    private void supervise() {
        Pod given = pod.pod();
        String policy = requireNonNullElse(given.getSpec().getRestartPolicy(), "Always");
        boolean over = given.getMetadata().getDeletionTimestamp() != null
                || (given.getStatus() != null
                        && Set.of("Succeeded", "Failed")
                                .contains(String.valueOf(given.getStatus().getPhase())));
        if (over || (policy.equals("Never") && Files.exists(folder.resolve(PID)))) {
            report(
                    "Failed",
                    new ContainerState(),
                    0); // An earlier agent has run it. A result that the API has already stands.
            return;
        }
        try {
            for (int restarts = 0; ; restarts++) {
                ContainerStateTerminated end = runOnce(restarts);
                ContainerState ended = new ContainerState(null, end, null);
                boolean failed = end.getExitCode() != 0;
                boolean again =
                        stopping.getCount() > 0 && (policy.equals("Always") || (failed && policy.equals("OnFailure")));
                if (again) {
                    report("Running", ended, restarts);
                }
                if (!again || stopping.await(BACK_OFF.toMillis(), TimeUnit.MILLISECONDS)) {
                    report(failed ? "Failed" : "Succeeded", ended, restarts);
                    return;
                }
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    private ContainerStateTerminated runOnce(int restarts) throws InterruptedException {
        ContainerStateTerminated end = new ContainerStateTerminated();
        end.setStartedAt(now());
        try {
            Process running = launch();
            report("Running", new ContainerState(new ContainerStateRunning(end.getStartedAt()), null, null), restarts);
            end.setExitCode(running.waitFor());
            end.setReason(end.getExitCode() == 0 ? "Completed" : "Error");
        } catch (IOException e) {
            end.setExitCode(NOT_STARTED);
            end.setReason("StartError");
            end.setMessage(e.getMessage());
        }
        end.setFinishedAt(now());
        return end;
    }

    private synchronized Process launch() throws IOException {
        if (stopping.getCount() == 0) {
            throw new IOException("the pod was stopped before its process started");
        }
        Process started = builder(Stream.concat(container.getCommand().stream(), container.getArgs().stream())
                        .toList())
                .redirectErrorStream(true)
                .redirectOutput(
                        ProcessBuilder.Redirect.appendTo(folder.resolve(LOG).toFile()))
                .start();
        process = Optional.of(started);
        started.getOutputStream().close();
        Files.writeString(folder.resolve(PID), identityOf(started.toHandle()));
        return started;
    }

    private synchronized boolean isRunning() {
        return process.filter(Process::isAlive).isPresent();
    }

    private void report(String phase, ContainerState state, int restarts) {
        ContainerStatus only = new ContainerStatus();
        only.setName(container.getName());
        only.setState(state);
        only.setReady(state.getRunning() != null);
        only.setRestartCount(restarts);
        PodStatus status = new PodStatus();
        status.setPhase(phase);
        status.setPodIPs(ips.stream().map(PodIP::new).toList());
        status.setContainerStatuses(List.of(only));
        pod.report(status);
    }

    /** The kernel reuses process IDs, so the start time belongs to it. */
    private static String identityOf(ProcessHandle process) {
        return process.pid() + " "
                + process.info().startInstant().map(Instant::toString).orElse("");
    }

    private static List<ProcessHandle> familyOf(ProcessHandle parent) {
        return Stream.concat(Stream.of(parent), parent.descendants()).toList();
    }

    private static String now() {
        return Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
    }
}

package io.nodeplane.cri.worker;

import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.ContainerRuntime;
import io.nodeplane.cri.runtime.PodState;
import io.nodeplane.cri.runtime.Sandbox;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** A runtime in memory that starts one pod from nothing. A container runs until it is stopped or told to exit. */
final class ModelRuntime implements ContainerRuntime {
    /** The calls that fail, each with its message: {@code sandbox}, {@code create NAME} or {@code start NAME}. */
    final Map<String, String> failures = new ConcurrentHashMap<>();

    /** The names of the containers that have started, in that order. */
    final List<String> started = new CopyOnWriteArrayList<>();

    private final InstantSource clock;
    private final Map<String, Sandbox> sandboxes = new HashMap<>();
    private final Map<String, ContainerAttempt> attempts = new LinkedHashMap<>();

    ModelRuntime(InstantSource clock) {
        this.clock = clock;
    }

    synchronized PodState state() {
        return new PodState(List.copyOf(sandboxes.values()), List.copyOf(attempts.values()));
    }

    synchronized void exit(String container, int code) {
        move(state().running(container).orElseThrow().id(), Cri.ContainerState.EXITED, code, "");
    }

    @Override
    public String name() {
        return "test";
    }

    @Override
    public PodState observe(String podUid, PodState known) {
        return state();
    }

    @Override
    public synchronized void runSandbox(Cri.SandboxConfig config, String handler) throws IOException {
        failIfTold("sandbox");
        int attempt = config.getMetadata().getAttempt();
        String id = "sandbox" + attempt;
        sandboxes.put(id, new Sandbox(id, attempt, true, clock.instant(), List.of("10.0.0.1")));
    }

    @Override
    public synchronized void stopSandbox(String id) {
        sandboxes.computeIfPresent(id, (_, old) -> new Sandbox(id, old.attempt(), false, old.created(), List.of()));
    }

    @Override
    public synchronized void removeSandbox(String id) {
        sandboxes.remove(id);
    }

    @Override
    public synchronized String create(String sandboxId, Cri.SandboxConfig sandbox, Cri.ContainerConfig config)
            throws IOException {
        String name = config.getMetadata().getName();
        int number = config.getMetadata().getAttempt();
        String id = name + number;
        failIfTold("create " + name);
        if (attempts.containsKey(id)) {
            throw new IOException("the name " + id + " is reserved");
        }
        attempts.put(
                id,
                new ContainerAttempt(
                        id,
                        sandboxId,
                        name,
                        number,
                        Cri.ContainerState.CREATED,
                        Instant.EPOCH,
                        new ContainerAttempt.Exit(Instant.EPOCH, 0, "", ""),
                        config.getImage().getUserSpecifiedImage(),
                        config.getImage().getImage(),
                        config.getAnnotationsMap(),
                        ContainerAttempt.Setup.UNKNOWN));
        return id;
    }

    /** Like containerd, it leaves a container that could not start as exited with 128. */
    @Override
    public synchronized void start(String id) throws IOException {
        String name = attempts.get(id).name();
        try {
            failIfTold("start " + name);
        } catch (IOException e) {
            move(id, Cri.ContainerState.EXITED, 128, "StartError");
            throw e;
        }
        move(id, Cri.ContainerState.RUNNING, 0, "");
        started.add(name);
    }

    @Override
    public synchronized void stop(String id, Duration grace) {
        if (attempts.containsKey(id) && attempts.get(id).isRunning()) {
            move(id, Cri.ContainerState.EXITED, 143, "");
        }
    }

    @Override
    public synchronized void remove(String id) {
        attempts.remove(id);
    }

    /** It knows the commands {@code true} and {@code false}. */
    @Override
    public Optional<Cri.ExecSyncReply> execute(String id, List<String> command, Duration timeout) {
        return Optional.of(Cri.ExecSyncReply.newBuilder()
                .setExitCode(command.equals(List.of("true")) ? 0 : 1)
                .build());
    }

    @Override
    public void resize(String id, Cri.Resources resources) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Map<String, Cri.ContainerStats> stats() {
        throw new UnsupportedOperationException();
    }

    private void failIfTold(String call) throws IOException {
        String message = failures.get(call);
        if (message != null) {
            throw new IOException(message);
        }
    }

    private void move(String id, Cri.ContainerState state, int code, String reason) {
        ContainerAttempt old = attempts.get(id);
        boolean running = state == Cri.ContainerState.RUNNING;
        attempts.put(
                id,
                new ContainerAttempt(
                        id,
                        old.sandboxId(),
                        old.name(),
                        old.number(),
                        state,
                        running ? clock.instant() : old.started(),
                        running ? old.exit() : new ContainerAttempt.Exit(clock.instant(), code, reason, ""),
                        old.image(),
                        old.imageRef(),
                        old.annotations(),
                        ContainerAttempt.Setup.UNKNOWN));
    }
}

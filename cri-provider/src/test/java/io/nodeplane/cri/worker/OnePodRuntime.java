package io.nodeplane.cri.worker;

import io.nodeplane.cri.proto.Cri;
import io.nodeplane.cri.runtime.ContainerAttempt;
import io.nodeplane.cri.runtime.ContainerRuntime;
import io.nodeplane.cri.runtime.PodState;
import io.nodeplane.cri.runtime.Sandbox;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;

/** A runtime in memory, in which one pod runs its container {@code main}. It can stop and remove, but start nothing. */
final class OnePodRuntime implements ContainerRuntime {

    private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");

    volatile boolean ignoresSigterm;
    volatile boolean signalled;
    volatile boolean broken;
    final AtomicInteger looks = new AtomicInteger();

    private volatile List<Sandbox> sandboxes = List.of(new Sandbox("sandbox", 0, true, START, List.of("10.0.0.1")));
    private volatile List<ContainerAttempt> attempts = List.of(main(Cri.ContainerState.RUNNING, 0));

    PodState state() {
        return new PodState(sandboxes, attempts);
    }

    @Override
    public String name() {
        return "test";
    }

    @Override
    public PodState observe(String podUid, PodState known) {
        looks.incrementAndGet();
        if (broken) {
            throw new IllegalStateException("broken");
        }
        return state();
    }

    @Override
    public void stop(String id, Duration grace) throws InterruptedException {
        signalled = true;
        if (ignoresSigterm) {
            Thread.sleep(grace);
        }
        attempts = List.of(main(Cri.ContainerState.EXITED, ignoresSigterm ? 137 : 0));
    }

    @Override
    public void remove(String id) {
        attempts = List.of();
    }

    @Override
    public void stopSandbox(String id) {
        sandboxes = List.of(new Sandbox(id, 0, false, START, List.of()));
    }

    @Override
    public void removeSandbox(String id) {
        sandboxes = List.of();
    }

    @Override
    public void runSandbox(Cri.SandboxConfig config, String handler) {
        throw new UnsupportedOperationException();
    }

    @Override
    public String create(String sandboxId, Cri.SandboxConfig sandbox, Cri.ContainerConfig config) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void start(String id) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void resize(String id, Cri.Resources resources) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Map<String, Cri.ContainerStats> stats() {
        throw new UnsupportedOperationException();
    }

    @Override
    public Optional<Cri.ExecSyncReply> execute(String id, List<String> command, Duration timeout) {
        throw new UnsupportedOperationException();
    }

    private static ContainerAttempt main(Cri.ContainerState state, int exitCode) {
        return new ContainerAttempt(
                "main0",
                "sandbox",
                "main",
                0,
                state,
                START,
                new ContainerAttempt.Exit(START, exitCode, "", ""),
                "i",
                "i",
                Map.of(),
                ContainerAttempt.Setup.UNKNOWN);
    }
}

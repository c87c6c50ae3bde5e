package io.nodeplane.cri.runtime;

import io.nodeplane.agent.task.Loop;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/** Passes the Node's pod ranges on to the runtime, which may fill its CNI config with them. */
public final class PodCidrs {
    private final Loop loop = new Loop("give the runtime the Node's pod ranges", this::pass);
    private final CriRuntime runtime;
    private final Supplier<RuntimeHealth> health;
    private final Supplier<List<String>> wanted;
    private List<String> passed = List.of();

    public PodCidrs(CriRuntime runtime, Supplier<RuntimeHealth> health, Supplier<List<String>> wanted) {
        this.runtime = runtime;
        this.health = health;
        this.wanted = wanted;
    }

    public void start() {
        loop.start();
    }

    /** Call when the Node or the runtime's health has changed. */
    public void wake() {
        loop.wake();
    }

    private Duration pass() throws IOException, InterruptedException {
        List<String> ranges = wanted.get();
        if (!ranges.equals(passed) && health.get().problem().isEmpty()) {
            runtime.setPodCidrs(ranges);
            passed = ranges;
        }
        return Loop.WHEN_WOKEN;
    }
}

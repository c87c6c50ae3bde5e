package io.nodeplane.lab.node;

/** A machine with containerd running, the lab's images loaded, and an agent to start. */
public record LabNode(Machine machine, Containerd containerd, Agent agent) implements AutoCloseable {
    public String name() {
        return machine.name();
    }

    @Override
    public void close() {
        machine.close();
    }
}

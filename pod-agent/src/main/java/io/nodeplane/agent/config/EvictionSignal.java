package io.nodeplane.agent.config;

import io.nodeplane.agent.resource.ResourceList;

/** Something that can run short on a node. */
public enum EvictionSignal {
    MEMORY("memory.available", ResourceList.MEMORY, Pressure.MEMORY),
    POD_MEMORY("allocatableMemory.available", ResourceList.MEMORY, Pressure.MEMORY),
    NODE_DISK("nodefs.available", ResourceList.STORAGE, Pressure.DISK),
    NODE_INODES("nodefs.inodesFree", "inodes", Pressure.DISK),
    IMAGE_DISK("imagefs.available", ResourceList.STORAGE, Pressure.DISK),
    IMAGE_INODES("imagefs.inodesFree", "inodes", Pressure.DISK),
    PIDS("pid.available", "pids", Pressure.PID);

    /** The Node conditions that signals raise. */
    public enum Pressure {
        MEMORY("MemoryPressure"),
        DISK("DiskPressure"),
        PID("PIDPressure");

        private final String condition;

        Pressure(String condition) {
            this.condition = condition;
        }

        @Override
        public String toString() {
            return condition;
        }
    }

    private final String configName;
    private final String resource;
    private final Pressure pressure;

    EvictionSignal(String configName, String resource, Pressure pressure) {
        this.configName = configName;
        this.resource = resource;
        this.pressure = pressure;
    }

    public String resource() {
        return resource;
    }

    public Pressure pressure() {
        return pressure;
    }

    @Override
    public String toString() {
        return configName;
    }
}

package io.nodeplane.lab.node;

import io.nodeplane.lab.Variant;
import java.util.concurrent.atomic.AtomicInteger;

/** Boots the nodes of a run, each with a name and addresses of its own. */
public final class Rack {
    private static final int AMPLE_MEGABYTES = 2048;

    private final Image busybox = Image.busybox();
    private final Image pause = busybox.variant(Image.PAUSE);
    private final AtomicInteger booted = new AtomicInteger();

    public Image busybox() {
        return busybox;
    }

    public LabNode boot(Variant variant) {
        return boot(variant, AMPLE_MEGABYTES);
    }

    /** The one disk holds both the images and the pods' files. */
    public LabNode boot(Variant variant, int diskMegabytes) {
        return boot(variant, diskMegabytes, Machine.Init.SHELL, Machine.Families.IPV4);
    }

    /** The node and its pods have an IPv6 address after their IPv4 one. */
    public LabNode bootDualStack(Variant variant) {
        return boot(variant, AMPLE_MEGABYTES, Machine.Init.SHELL, Machine.Families.DUAL_STACK);
    }

    /** As kubeadm sets a node up: systemd is process 1, and makes the cgroups for the runtime and the agent. */
    public LabNode bootWithSystemd(Variant variant) {
        LabNode node = boot(variant, AMPLE_MEGABYTES, Machine.Init.SYSTEMD, Machine.Families.IPV4);
        node.agent().configure("cgroupDriver: systemd");
        return node;
    }

    private LabNode boot(Variant variant, int diskMegabytes, Machine.Init init, Machine.Families families) {
        Machine machine = new Machine(booted.incrementAndGet(), diskMegabytes, init, families);
        Containerd containerd = new Containerd(machine, variant);
        containerd.load(busybox);
        containerd.load(pause);
        return new LabNode(machine, containerd, new Agent(machine, variant));
    }
}

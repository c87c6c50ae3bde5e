package io.nodeplane.lab.node;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Host;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Wait;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * A computer for one node, made by {@code scripts/lib/machine}. Programs in it find their default paths and ports free.
 * It shares {@code /run} with the lab, and the lab has a route to it and to its pods.
 */
public final class Machine implements AutoCloseable {
    /** How long a program may take to start on a busy machine, or under QEMU. */
    static final Duration START_UP = Duration.ofMinutes(System.getenv("GUEST_KERNEL") == null ? 2 : 10);

    private static final String SCRIPT =
            Path.of("scripts/lib/machine").toAbsolutePath().toString();

    /** What a machine's process 1 is. */
    enum Init {
        SHELL,
        /** With no units. It boots only in a guest kernel. */
        SYSTEMD
    }

    /** Which addresses a machine and its pods have. */
    enum Families {
        IPV4,
        DUAL_STACK
    }

    private final int number;
    private final Init kind;
    private final Families families;
    private final Namespace network = new Namespace("machine");
    private final Daemon keeper;
    private final String init;

    /** The number, from 1 to 254, gives it its name and addresses. */
    Machine(int number, int diskMegabytes, Init kind, Families families) {
        this.number = number;
        this.kind = kind;
        this.families = families;
        connect();
        keeper = network.start(List.of(
                SCRIPT,
                "boot",
                name(),
                Integer.toString(diskMegabytes),
                kind.name().toLowerCase(Locale.ROOT)));
        Wait.until(
                () -> name() + " to boot: " + keeper.log(),
                START_UP,
                () -> keeper.log().contains("booted") || !keeper.isAlive());
        init = Long.toString(keeper.child().children().findFirst().orElseThrow().pid());
    }

    public String name() {
        return "node-" + number;
    }

    public boolean runsSystemd() {
        return kind == Init.SYSTEMD;
    }

    public String address() {
        return "172.20." + number + ".2";
    }

    /** Where the machine reaches the lab's own servers. */
    public String gateway() {
        return "172.20." + number + ".1";
    }

    /** One of each of its families, IPv4 first. */
    public List<String> addresses() {
        return ofItsFamilies(address(), "fd00:20:" + number + "::2");
    }

    List<String> podCidrs() {
        return ofItsFamilies("10.244." + number + ".0/24", "fd00:244:" + number + "::/64");
    }

    /** The ranges that hold every machine's pods. */
    List<String> clusterCidrs() {
        return ofItsFamilies("10.244.0.0/16", "fd00:244::/32");
    }

    /** One of the machine's files, as the lab can open it. An absolute symlink on the way would lead astray. */
    public Path file(String path) {
        return Path.of("/proc", init, "root", path);
    }

    public List<String> list(String folder) {
        return Scratch.list(file(folder));
    }

    public List<String> mountPoints() {
        return Scratch.read(Path.of("/proc", init, "mounts"))
                .lines()
                .map(line -> line.split(" ", -1)[1])
                .toList();
    }

    /** Runs a shell script. It stops at the first command that fails. */
    public String sh(String script) {
        return Shell.run("nsenter", "--target", init, "--all", "sh", "-ec", script);
    }

    /** Makes a folder of the read-only root writable, for this machine alone. */
    public void overlay(String folder) {
        sh("cd %s; mkdir upper work; mount -t overlay -o lowerdir=%s,upperdir=$PWD/upper,workdir=$PWD/work overlay %2$s"
                .formatted(Scratch.folder("overlay"), folder));
    }

    /** Starts a service. The program itself is the daemon's {@linkplain Daemon#child child}. */
    public Daemon start(List<String> command) {
        return new Daemon(Stream.concat(Stream.of(SCRIPT, "enter", init), command.stream())
                .toList());
    }

    /** Asks for a page over plain HTTP, as a program on the machine would. */
    public Host.Page get(String ip, int port, String path) {
        return host().get(ip, port, path);
    }

    /** The machine's own programs, as a client. */
    public Host host() {
        return new Host(name(), network, address(), "", name(), true);
    }

    /** Wires a namespace to the machine, as a client from outside the cluster that sends everything through it. */
    public Host attachOutsider(Namespace outside) {
        String near = "172.21." + number + ".1";
        String far = "172.21." + number + ".2";
        network.ip("link add lan0 up type veth peer name eth0 netns %s\naddr add %s/24 dev lan0"
                .formatted(outside.name(), near));
        outside.ip("addr add %s/24 dev eth0\nlink set eth0 up\nroute add default via %s".formatted(far, near));
        return new Host("outsider", outside, far, "", "", false);
    }

    /** Pulls the plug. */
    @Override
    public void close() {
        keeper.stop();
        network.close();
    }

    private List<String> ofItsFamilies(String v4, String v6) {
        return families == Families.DUAL_STACK ? List.of(v4, v6) : List.of(v4);
    }

    private void connect() {
        Shell.ip("""
                link add %1$s up type veth peer name eth0 netns %2$s
                addr add %3$s/24 dev %1$s
                route add %4$s via %5$s""".formatted(name(), network.name(), gateway(), podCidrs().getFirst(), address()));
        network.ip(
                "addr add %s/24 dev eth0\nlink set eth0 up\nroute add default via %s".formatted(address(), gateway()));
        network.set("net.ipv4.ip_forward", "1");
        if (families == Families.DUAL_STACK) {
            connectIpv6();
        }
    }

    private void connectIpv6() {
        String gateway = "fd00:20:" + number + "::1";
        String address = addresses().getLast();
        Shell.ip("addr add %s/64 dev %s nodad\nroute add %s via %s"
                .formatted(gateway, name(), podCidrs().getLast(), address));
        network.ip("addr add %s/64 dev eth0\nroute add default via %s".formatted(address, gateway));
        network.set("net.ipv6.conf.all.forwarding", "1");
    }
}

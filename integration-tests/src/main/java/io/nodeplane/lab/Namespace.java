package io.nodeplane.lab;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A network namespace, in which this JVM can run programs and open sockets. */
public final class Namespace implements AutoCloseable {
    private static final int CLONE_NEWNET = 0x40000000;

    /** The kernel's own range for clients. */
    private static final int FIRST_CLIENT_PORT = 32_768;

    private static final int CLIENT_PORTS = 28_232;

    private static final MethodHandle OPEN = libc("open", ValueLayout.ADDRESS, ValueLayout.JAVA_INT);
    private static final MethodHandle SETNS = libc("setns", ValueLayout.JAVA_INT, ValueLayout.JAVA_INT);
    private static final MethodHandle CLOSE = libc("close", ValueLayout.JAVA_INT);

    private final String name;
    private final AtomicInteger clients = new AtomicInteger();

    /** A namespace belongs to a thread, and a socket stays in the one where it was made. */
    private final ExecutorService resident =
            Executors.newSingleThreadExecutor(Thread.ofPlatform().daemon().factory());

    public Namespace(String role) {
        this(role, name -> Shell.run("ip", "netns", "add", name));
    }

    /** The namespace that a process is in already, such as a real pod's. Closing it leaves the process there. */
    public static Namespace of(String role, ProcessHandle process) {
        return new Namespace(role, name -> Shell.run("ip", "netns", "attach", name, Long.toString(process.pid())));
    }

    private Namespace(String role, Consumer<String> register) {
        Shell.variable("NODEPLANE_SEALED");
        name = role + "-"
                + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt());
        register.accept(name);
        inside(this::enter);
        for (String scope : List.of("all", "default")) {
            set("net.ipv6.conf." + scope + ".accept_dad", "0");
            set("net.ipv6.conf." + scope + ".accept_redirects", "0");
            set("net.ipv4.conf." + scope + ".send_redirects", "0");
            set("net.ipv4.conf." + scope + ".rp_filter", "0");
        }
        // Tests count rejects, which the kernel would otherwise thin out.
        set("net.ipv4.icmp_ratemask", "0");
        set("net.ipv6.icmp.ratelimit", "0");
        if (Network.hasSctp()) {
            set("net.sctp.cookie_hmac_alg", "none"); // The guest kernel has no hash for it.
        }
        ip("link set lo up");
    }

    public String name() {
        return name;
    }

    /** Runs {@code ip} commands, one a line. */
    public void ip(String commands) {
        // Even with detection off, a new IPv6 address cannot be bound for a moment unless it is marked so.
        String batch = commands.replaceAll("(?m)^addr add \\S*:.*", "$0 nodad");
        Shell.attempt(List.of("ip", "-netns", name, "-batch", "-"), batch + "\n")
                .orThrow();
    }

    public String run(String... command) {
        return attempt(List.of(command)).orThrow();
    }

    public Shell.Result attempt(List<String> command) {
        return Shell.attempt(wrap(command), "");
    }

    public Daemon start(List<String> command) {
        return new Daemon(wrap(command));
    }

    public void set(String sysctl, String value) {
        inside(() -> Files.writeString(sysctlFile(sysctl), value));
    }

    public String get(String sysctl) {
        return inside(() -> Files.readAllLines(sysctlFile(sysctl)).getFirst());
    }

    /** Does something short, such as opening a socket, inside the namespace. */
    public <T> T inside(Callable<T> action) {
        try {
            return resident.submit(action).get();
        } catch (ExecutionException | InterruptedException e) {
            throw new IllegalStateException("in " + name + ": " + e.getMessage(), e);
        }
    }

    @Override
    public void close() {
        resident.shutdownNow();
        Shell.run("ip", "netns", "delete", name);
    }

    /**
     * Ports go in turn. Conntrack remembers for two minutes that a connection met no rule, and would give the same fate
     * to one that drew its port again.
     */
    int nextClientPort() {
        return FIRST_CLIENT_PORT + clients.getAndIncrement() % CLIENT_PORTS;
    }

    private List<String> wrap(List<String> command) {
        return Stream.concat(Stream.of("nsenter", "--net=/run/netns/" + name), command.stream())
                .toList();
    }

    private int enter() {
        try (Arena arena = Arena.ofConfined()) {
            int descriptor = (int) OPEN.invokeExact(arena.allocateFrom("/run/netns/" + name), 0);
            if ((int) SETNS.invokeExact(descriptor, CLONE_NEWNET) != 0) {
                throw new IllegalStateException("setns failed");
            }
            return (int) CLOSE.invokeExact(descriptor);
        } catch (Throwable e) {
            throw new IllegalStateException("cannot enter " + name, e);
        }
    }

    private static Path sysctlFile(String name) {
        return Path.of("/proc/sys", name.replace('.', '/'));
    }

    @SuppressWarnings("restricted") // Java has no other way to call setns.
    private static MethodHandle libc(String function, MemoryLayout... arguments) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(
                linker.defaultLookup().findOrThrow(function), FunctionDescriptor.of(ValueLayout.JAVA_INT, arguments));
    }
}

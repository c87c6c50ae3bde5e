package io.nodeplane.cri.shutdown;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.host.Programs;
import io.nodeplane.agent.task.Failures;
import java.io.BufferedReader;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** systemd-logind, through systemd's own programs. */
final class Logind {
    private static final Logger log = LoggerFactory.getLogger(Logind.class);
    private static final String SERVICE = "org.freedesktop.login1";
    private static final String MANAGER = SERVICE + ".Manager";
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** The kubelet's name, so that a node never has two. */
    private static final Path DROP_IN = Path.of("/etc/systemd/logind.conf.d/99-kubelet.conf");

    /** A program that runs until it is closed. */
    static final class Session implements AutoCloseable {
        private final String name;
        private final Process process;
        private final BufferedReader output;
        private String lastLine = "";

        private Session(String... command) throws IOException {
            name = command[0];
            process = new ProcessBuilder(command).redirectErrorStream(true).start();
            output = process.inputReader(UTF_8);
        }

        /** Throws once the program has ended. */
        String nextLine() throws IOException {
            String line = output.readLine();
            if (line == null) {
                throw new IOException(name + " has ended: " + lastLine);
            }
            lastLine = line;
            return line;
        }

        @Override
        public void close() {
            process.destroy();
        }
    }

    private Logind() {}

    /** Prints once it listens, and again whenever a shutdown begins or is called off. */
    static Session listen() throws IOException {
        return new Session(
                "busctl", "monitor", "--match=type='signal',interface='" + MANAGER + "',member='PrepareForShutdown'");
    }

    /** Delays a shutdown for as long as {@code cat} runs, which ends with this process at the latest. */
    static Session inhibit() throws IOException {
        Session lock = new Session(
                "systemd-inhibit",
                "--what=shutdown",
                "--mode=delay",
                "--who=nodeplane",
                "--why=The node's pods need time to stop",
                "cat");
        try {
            lock.process.getOutputStream().write("held\n".getBytes(UTF_8));
            lock.process.getOutputStream().flush();
            while (!lock.nextLine().equals("held")) {
                log.debug("systemd-inhibit: {}", lock.lastLine);
            }
            return lock;
        } catch (IOException e) {
            lock.close();
            throw e;
        }
    }

    /** Anyone may send a signal, so only logind's own word counts. */
    static boolean isShuttingDown() throws IOException {
        return property("PreparingForShutdown").equals("true");
    }

    /** Raises logind's limit on a delay, if it is too low. */
    static void allowDelayOf(Duration delay) throws IOException, InterruptedException {
        if (allows(delay)) {
            return;
        }
        try {
            Directories.make(DROP_IN.resolveSibling(""), 0755);
            Files.writeString(DROP_IN, "[Login]\nInhibitDelayMaxSec=" + Math.ceilDiv(delay.toMillis(), 1000) + "\n");
            Programs.run(TIMEOUT, "systemctl", "kill", "--signal=HUP", "--kill-who=main", "systemd-logind.service");
        } catch (IOException e) {
            log.warn("Cannot configure logind: {}", Failures.describe(e));
        }
        Thread.sleep(Duration.ofSeconds(1));
        if (!allows(delay)) {
            log.warn(
                    "logind delays a shutdown by less than the {} s that the pods are to get; look for another InhibitDelayMaxSec than that of {}",
                    delay.toSeconds(),
                    DROP_IN);
        }
    }

    private static boolean allows(Duration delay) throws IOException {
        return new BigInteger(property("InhibitDelayMaxUSec")).compareTo(BigInteger.valueOf(1000 * delay.toMillis()))
                >= 0;
    }

    /** busctl prints the type first. */
    private static String property(String name) throws IOException {
        return Programs.run(TIMEOUT, "busctl", "get-property", SERVICE, "/org/freedesktop/login1", MANAGER, name)
                .replaceFirst("(?s).* ", "");
    }
}

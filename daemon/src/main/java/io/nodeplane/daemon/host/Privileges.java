package io.nodeplane.daemon.host;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the process must be allowed to do. */
public final class Privileges {
    private static final int CAP_NET_ADMIN = 12;

    private Privileges() {}

    public static void requireNetAdmin() throws IOException {
        requireNetAdmin("run as root, or in a privileged container");
    }

    public static void requireNetAdmin(String advice) throws IOException {
        boolean has = Files.readAllLines(Path.of("/proc/self/status"), ISO_8859_1).stream()
                .filter(line -> line.startsWith("CapEff:"))
                .anyMatch(line ->
                        new BigInteger(line.substring("CapEff:".length()).strip(), 16).testBit(CAP_NET_ADMIN));
        if (!has) {
            throw new IOException("changing the node's network needs CAP_NET_ADMIN; " + advice);
        }
    }
}

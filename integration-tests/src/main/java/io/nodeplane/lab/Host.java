package io.nodeplane.lab;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;

/**
 * A pod, a node or an outsider: something with addresses that makes connections.
 *
 * @param nodeName for a pod, where the API says that it runs
 * @param picksSource whether the kernel chooses the source address, as it does for a node's own programs
 */
public record Host(String name, Namespace namespace, String v4, String v6, String nodeName, boolean picksSource) {
    /** For a handshake, which needs only the kernel. A lost SYN is sent again after a second, so one loss shows. */
    public static final Duration PATIENCE = Duration.ofMillis(900);

    /** For the answer after a handshake, which needs a thread of ours to get its turn on a busy machine. */
    private static final Duration LEAST_FOR_AN_ANSWER = Duration.ofSeconds(5);

    /** An HTTP answer. Status 0 means that there was none. */
    public record Page(int status, String headers, String body) {}

    public InetAddress address(boolean isV6) {
        return InetAddress.ofLiteral(isV6 ? v6 : v4);
    }

    public Flow open(Address target) {
        return open(target, 0);
    }

    public Flow open(Address target, int sourcePort) {
        return new Flow(namespace, picksSource ? "" : target.isV6() ? v6 : v4, sourcePort, target);
    }

    public Outcome connect(Address target) {
        return connect(target, PATIENCE);
    }

    public Outcome connect(Address target, Duration patience) {
        boolean shakesHands = !target.protocol().equals("UDP");
        try (Flow flow = open(target)) {
            return flow.ask(patience, shakesHands ? Collections.max(List.of(patience, LEAST_FOR_AN_ANSWER)) : patience);
        }
    }

    /** The labels of enough connections to meet each of a few backends. It stops at the first that fails. */
    public Set<String> survey(Address target) {
        Set<String> labels = new TreeSet<>();
        for (int i = 0; i < 40; i++) {
            Outcome outcome = connect(target);
            labels.add(outcome.label());
            if (!(outcome instanceof Outcome.Reached)) {
                break;
            }
        }
        return labels;
    }

    public Page get(String ip, int port, String path) {
        try (Socket socket = namespace.inside(() -> SocketChannel.open().socket())) {
            socket.connect(Address.tcp(ip, port).socketAddress(), 5000);
            socket.setSoTimeout(20_000);
            socket.getOutputStream().write(("GET " + path + " HTTP/1.0\r\n\r\n").getBytes(US_ASCII));
            String[] parts = new String(socket.getInputStream().readAllBytes(), UTF_8).split("\r\n\r\n", 2);
            return parts.length < 2
                    ? new Page(0, "", "")
                    : new Page(
                            Integer.parseInt(parts[0].substring(9, 12)), parts[0].toLowerCase(Locale.ROOT), parts[1]);
        } catch (IOException e) {
            return new Page(0, "", e.toString());
        }
    }

    @Override
    public String toString() {
        return name;
    }
}

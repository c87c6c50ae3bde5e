package io.nodeplane.lab;

import java.net.InetAddress;
import java.net.InetSocketAddress;

/** Where a client connects. */
public record Address(String protocol, String ip, int port) {
    public static Address tcp(String ip, int port) {
        return new Address("TCP", ip, port);
    }

    public boolean isV6() {
        return ip.contains(":");
    }

    public Address withPort(int other) {
        return new Address(protocol, ip, other);
    }

    public InetSocketAddress socketAddress() {
        return new InetSocketAddress(InetAddress.ofLiteral(ip), port);
    }
}

package io.nodeplane.core.net;

import static java.util.Objects.requireNonNullElse;

import java.net.InetSocketAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

public record IpPort(IpAddress address, int port) implements Comparable<IpPort> {
    private static final Pattern SYNTAX = Pattern.compile("(?:\\[(.+)]|([^:]+)):(\\d{1,5})");

    /** Reads {@code 10.0.0.1:80} or {@code [fd00::1]:80}. */
    public static IpPort parse(String text) {
        Matcher parts = SYNTAX.matcher(text);
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    "must be IP:port, such as 0.0.0.0:10256 or [::]:10256, not \"" + text + '"');
        }
        int port = Integer.parseInt(parts.group(3));
        if (port < 1 || port > 65535) {
            throw new IllegalArgumentException("must be from 1 to 65535, not " + port);
        }
        return new IpPort(IpAddress.parse(requireNonNullElse(parts.group(1), parts.group(2))), port);
    }

    public static IpPort of(InetSocketAddress address) {
        return new IpPort(IpAddress.of(address.getAddress()), address.getPort());
    }

    public InetSocketAddress toSocketAddress() {
        return new InetSocketAddress(address.toInetAddress(), port);
    }

    @Override
    public int compareTo(IpPort other) {
        int byAddress = address.compareTo(other.address);
        return byAddress != 0 ? byAddress : Integer.compare(port, other.port);
    }

    @Override
    public String toString() {
        return address.family() == IpFamily.IPV4 ? address + ":" + port : "[" + address + "]:" + port;
    }
}

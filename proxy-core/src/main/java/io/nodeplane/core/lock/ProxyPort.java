package io.nodeplane.core.lock;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.Locale;
import java.util.regex.Pattern;

/** The health and metrics ports. Every proxy serves them, so they also show whether another proxy is running. */
public enum ProxyPort {
    HEALTH("/healthz", "\"lastUpdated\""),
    METRICS("/proxyMode", "\r\n\r\n(iptables|ipvs|nftables)");

    public enum Holder {
        NOBODY,
        A_PROXY,
        OTHER_PROGRAM,
        TOO_SLOW_TO_TELL
    }

    private static final int TIMEOUT_MILLIS = 2000;

    private final String path;
    private final String responsePattern;

    /** {@code telltale} matches a proxy's response on {@code path}, and is unlikely to match another program's. */
    ProxyPort(String path, String responsePattern) {
        this.path = path;
        this.responsePattern = responsePattern;
    }

    public Holder holderOf(InetSocketAddress address) {
        try {
            return Pattern.compile(responsePattern).matcher(get(address, path)).find()
                    ? Holder.A_PROXY
                    : Holder.OTHER_PROGRAM;
        } catch (SocketTimeoutException e) {
            return Holder.TOO_SLOW_TO_TELL;
        } catch (ConnectException | NoRouteToHostException e) {
            return Holder.NOBODY;
        } catch (IOException e) {
            return Holder.OTHER_PROGRAM;
        }
    }

    /** Tells kube-proxy from nodeplane on a port, by requesting a route that kube-proxy serves on neither port. */
    public static boolean isKubeProxys(InetSocketAddress address) throws IOException {
        return get(address, "/readyz").matches("(?s)HTTP/\\S+ 404.*");
    }

    static boolean isLive(InetSocketAddress healthAddress) throws IOException {
        return get(healthAddress, "/livez").matches("(?s)HTTP/\\S+ 200.*");
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }

    private static String get(InetSocketAddress address, String path) throws IOException {
        InetAddress host =
                address.getAddress().isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : address.getAddress();
        try (Socket socket = new Socket()) {
            socket.connect(new InetSocketAddress(host, address.getPort()), TIMEOUT_MILLIS);
            socket.setSoTimeout(TIMEOUT_MILLIS);
            socket.getOutputStream().write(("GET " + path + " HTTP/1.0\r\n\r\n").getBytes(US_ASCII));
            return new String(socket.getInputStream().readNBytes(4096), ISO_8859_1);
        }
    }
}

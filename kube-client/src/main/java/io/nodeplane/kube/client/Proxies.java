package io.nodeplane.kube.client;

import static io.nodeplane.document.Unset.or;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;

/** Chooses the proxy for the API server as Go does, and sets a client up to use it. */
final class Proxies {
    private static final Map<String, Integer> DEFAULT_PORTS =
            Map.of("http", 80, "https", 443, "socks5", 1080, "socks5h", 1080);

    /** An entry of NO_PROXY that has a port. */
    private static final Pattern WITH_PORT = Pattern.compile("(\\[.*]|[^:]*):(\\d{1,5})");

    private Proxies() {}

    static URI parse(String text) {
        // The text is not quoted, as it may hold a password.
        String problem = "the proxy must be a URL that starts with http://, https:// or socks5://";
        try {
            URI url = new URI(text.contains("://") ? text : "http://" + text);
            if (url.getHost() == null || !DEFAULT_PORTS.containsKey(url.getScheme()) || url.getPort() > 65535) {
                throw new IllegalArgumentException(problem);
            }
            return url;
        } catch (URISyntaxException _) {
            throw new IllegalArgumentException(problem);
        }
    }

    /** Follows HTTPS_PROXY or HTTP_PROXY, and NO_PROXY. Loopback is always reached directly. */
    static Optional<URI> fromEnvironment(HttpUrl server, Map<String, String> environment) throws IOException {
        String name = server.isHttps() ? "HTTPS_PROXY" : "HTTP_PROXY";
        String proxy = variable(environment, name);
        String exempt = variable(environment, "NO_PROXY") + ",localhost,127.0.0.0/8,::1";
        if (proxy.isEmpty()
                || Stream.of(exempt.toLowerCase(Locale.ROOT).split(",", -1))
                        .anyMatch(entry -> exempts(entry.strip(), server))) {
            return Optional.empty();
        }
        try {
            return Optional.of(parse(proxy));
        } catch (IllegalArgumentException e) {
            throw new IOException(name + ": " + e.getMessage(), e);
        }
    }

    static void use(URI proxy, OkHttpClient.Builder client, TlsSockets tls) {
        int port = proxy.getPort() < 0 ? requireNonNull(DEFAULT_PORTS.get(proxy.getScheme())) : proxy.getPort();
        client.proxy(new Proxy(
                proxy.getScheme().startsWith("socks") ? Proxy.Type.SOCKS : Proxy.Type.HTTP,
                InetSocketAddress.createUnresolved(proxy.getHost(), port)));
        if (proxy.getScheme().equals("https")) {
            client.socketFactory(new TlsProxySockets(tls));
        }
        if (proxy.getUserInfo() != null) {
            String[] parts = (proxy.getUserInfo() + (proxy.getUserInfo().contains(":") ? "" : ":")).split(":", 2);
            String basic = okhttp3.Credentials.basic(parts[0], parts[1], UTF_8);
            client.proxyAuthenticator((_, refusal) -> refusal.request().header("Proxy-Authorization") != null
                    ? null
                    : refusal.request()
                            .newBuilder()
                            .header("Proxy-Authorization", basic)
                            .build());
        }
    }

    private static String variable(Map<String, String> environment, String name) {
        return or(environment.get(name), or(environment.get(name.toLowerCase(Locale.ROOT)), ""));
    }

    /** An entry is {@code *}, a range, or an address or a domain with an optional port. */
    private static boolean exempts(String entry, HttpUrl server) {
        Matcher withPort = WITH_PORT.matcher(entry);
        if (withPort.matches()) {
            return Integer.parseInt(withPort.group(2)) == server.port() && exempts(withPort.group(1), server);
        }
        if (entry.isEmpty() || entry.equals("*")) {
            return !entry.isEmpty();
        }
        Optional<byte[]> address = literal(server.host());
        if (address.isPresent()) {
            return isInRange(address.get(), entry);
        }
        String domain = entry.replaceFirst("^\\*\\.", ".");
        return server.host().equals(domain) || server.host().endsWith(domain.startsWith(".") ? domain : "." + domain);
    }

    private static boolean isInRange(byte[] address, String range) {
        String[] parts = (range.contains("/") ? range : range + "/" + address.length * Byte.SIZE).split("/", 2);
        if (!parts[1].matches("\\d{1,3}")) {
            return false;
        }
        int hostBits = address.length * Byte.SIZE - Integer.parseInt(parts[1]);
        return literal(parts[0])
                .filter(network -> network.length == address.length)
                .map(network -> new BigInteger(1, network).xor(new BigInteger(1, address)))
                .filter(difference -> difference.bitLength() <= hostBits)
                .isPresent();
    }

    private static Optional<byte[]> literal(String text) {
        try {
            return Optional.of(InetAddress.ofLiteral(text).getAddress());
        } catch (IllegalArgumentException _) {
            return Optional.empty();
        }
    }
}

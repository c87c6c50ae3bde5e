package io.nodeplane.daemon.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.nodeplane.core.net.IpAddress;
import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.status.OperatorRoutes;
import io.nodeplane.daemon.config.ConfigException;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.time.Duration;
import picocli.CommandLine.Option;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** Asks the nodeplane on this node. */
final class RunningProxy {
    private static final Duration PATIENCE = Duration.ofSeconds(40);

    @Option(names = "--port", paramLabel = "PORT", description = "The proxy's metrics port. Default: 10249.")
    int port = 10249;

    <T extends Record> T get(String path, Class<T> type) throws IOException {
        if (port < 1 || port > 65535) {
            throw new ConfigException("--port: must be from 1 to 65535, not " + port);
        }
        HttpURLConnection connection = connect(path);
        try {
            int status = connection.getResponseCode();
            if (status == OperatorRoutes.UNANSWERABLE) {
                throw new IOException(new String(
                        requireNonNullElse(connection.getErrorStream(), InputStream.nullInputStream())
                                .readAllBytes(),
                        UTF_8));
            }
            if (status != HttpURLConnection.HTTP_OK) {
                throw notNodeplane("HTTP " + status);
            }
            return JsonMapper.shared()
                    .readerFor(type)
                    .with(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
                    .readValue(connection.getInputStream());
        } catch (SocketTimeoutException | SocketException e) {
            throw new IOException("port " + port + " gave no answer (" + e.getMessage() + "); see the proxy's log", e);
        } catch (JacksonException e) {
            throw notNodeplane("an answer of another shape");
        }
    }

    private HttpURLConnection connect(String path) throws IOException {
        for (InetAddress host : OperatorRoutes.LOOPBACK) {
            URI url = URI.create("http://" + new IpPort(IpAddress.of(host), port) + path);
            HttpURLConnection connection = (HttpURLConnection) url.toURL().openConnection(Proxy.NO_PROXY);
            connection.setInstanceFollowRedirects(false);
            connection.setConnectTimeout((int) PATIENCE.toMillis());
            connection.setReadTimeout((int) PATIENCE.toMillis());
            try {
                connection.connect();
                return connection;
            } catch (SocketException _) {
                // It may listen on the other family's address.
            }
        }
        throw new IOException(
                "no nodeplane answers on port " + port
                        + " of this node; pass its metrics port as --port, or run nodeplane doctor to see why it may not be running");
    }

    private IOException notNodeplane(String sign) {
        return new IOException("port " + port + " is held by another program, such as kube-proxy (" + sign
                + "); run nodeplane doctor, or pass --port");
    }
}

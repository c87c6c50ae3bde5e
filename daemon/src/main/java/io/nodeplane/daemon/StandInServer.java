package io.nodeplane.daemon;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;
import javax.net.ssl.SSLServerSocketFactory;

/**
 * Answers the {@link Rehearsal} as an API server would, on loopback: one list and one event for each kind.
 *
 * <p>It is a process of its own, so that a server's classes stay out of the cache. It ends when its input does.
 */
final class StandInServer {
    static final String PASSWORD = "rehearsal";

    private static final String WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    private static final Pattern WEBSOCKET_KEY = Pattern.compile("(?i)sec-websocket-key: (\\S+)");

    private static final String SERVICE = """
            {"kind": "Service", "metadata": {"name": "a", "namespace": "a", "resourceVersion": "%1$d", "creationTimestamp": "2026-01-01T00:00:00Z"},
             "spec": {"type": "NodePort", "clusterIPs": ["10.0.0.%1$d"], "ports": [{"port": 53, "protocol": "UDP", "nodePort": 30053}]}, "status": {"loadBalancer": {}}}""";
    private static final String SLICE = """
            {"kind": "EndpointSlice", "addressType": "IPv4", "ports": [{"port": 53, "protocol": "UDP"}],
             "metadata": {"name": "a", "namespace": "a", "resourceVersion": "%1$d", "labels": {"kubernetes.io/service-name": "a"}},
             "endpoints": [{"addresses": ["10.1.0.%1$d"], "conditions": {"ready": true}}, {"addresses": ["10.1.1.1"], "nodeName": "b"}]}""";
    private static final String NODE = """
            {"kind": "Node", "metadata": {"name": "a", "resourceVersion": "%1$d"}, "spec": {"podCIDRs": ["10.1.0.0/24"]},
             "status": {"addresses": [{"type": "InternalIP", "address": "10.2.0.1"}]}}""";

    private StandInServer() {}

    /** Takes a folder, leaves {@code ca.crt} there, and prints its port. */
    static void main(String[] arguments) throws IOException, InterruptedException {
        Path folder = Path.of(arguments[0]);
        String keys = folder.resolve("keys.p12").toString();
        keytool(
                keys,
                "-genkeypair",
                "-keyalg",
                "RSA",
                "-keysize",
                "2048",
                "-dname",
                "CN=a",
                "-ext",
                "san=ip:127.0.0.1");
        keytool(keys, "-exportcert", "-rfc", "-file", folder.resolve("ca.crt").toString());
        System.setProperty("javax.net.ssl.keyStore", keys);
        System.setProperty("javax.net.ssl.keyStorePassword", PASSWORD);
        try (ServerSocket server =
                SSLServerSocketFactory.getDefault().createServerSocket(0, 16, InetAddress.ofLiteral("127.0.0.1"))) {
            System.out.println(server.getLocalPort());
            Thread.startVirtualThread(() -> accept(server));
            System.in.readAllBytes();
        }
    }

    private static void keytool(String keys, String... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                System.getProperty("java.home") + "/bin/keytool",
                "-J-XX:TieredStopAtLevel=1",
                "-keystore",
                keys,
                "-storepass",
                PASSWORD));
        command.addAll(List.of(arguments));
        if (new ProcessBuilder(command)
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start()
                        .waitFor()
                != 0) {
            throw new IOException("keytool failed");
        }
    }

    private static void accept(ServerSocket server) {
        try {
            while (true) {
                Socket client = server.accept();
                Thread.startVirtualThread(() -> serve(client));
            }
        } catch (IOException closed) {
            // The rehearsal is over.
        }
    }

    private static void serve(Socket client) {
        try (client) {
            BufferedReader in = new BufferedReader(new InputStreamReader(client.getInputStream(), ISO_8859_1));
            String head = in.lines().takeWhile(line -> !line.isEmpty()).collect(joining("\n"));
            String object = head.contains("/services") ? SERVICE : head.contains("/endpointslices") ? SLICE : NODE;
            Matcher key = WEBSOCKET_KEY.matcher(head);
            if (key.find()) {
                watch(
                        key.group(1),
                        "{\"type\": \"MODIFIED\", \"object\": " + object.formatted(2) + "}",
                        client.getOutputStream());
            } else if (head.contains("protobuf")) {
                answer(
                        protobufList(head.contains("/services") ? "ServiceList" : "EndpointSliceList"),
                        client.getOutputStream());
            } else {
                String json = head.startsWith("POST")
                        ? "{}"
                        : "{\"metadata\": {\"resourceVersion\": \"1\"}, \"items\": [" + object.formatted(1) + "]}";
                answer(json, client.getOutputStream());
            }
            in.transferTo(Writer.nullWriter());
        } catch (IOException | UncheckedIOException | GeneralSecurityException e) {
            System.err.println("The stand-in server: " + e);
        }
    }

    /** One object, with nothing but a name. */
    private static String protobufList(String kind) {
        String item = field(1, field(1, "a") + field(3, "a") + field(11, field(1, "a")));
        return "k8s\0" + field(1, field(2, kind)) + field(2, field(1, field(2, "1")) + field(2, item));
    }

    private static String field(int number, String content) {
        return "%c%c%s".formatted((number << 3) | 2, content.length(), content);
    }

    private static void answer(String content, OutputStream out) throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        try (OutputStream gzip = new GZIPOutputStream(body)) {
            gzip.write(content.getBytes(US_ASCII));
        }
        out.write("HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n"
                .formatted(body.size())
                .getBytes(US_ASCII));
        body.writeTo(out);
        out.write("\r\n0\r\n\r\n".getBytes(US_ASCII));
    }

    private static void watch(String key, String event, OutputStream out) throws IOException, GeneralSecurityException {
        String accept = Base64.getEncoder()
                .encodeToString(MessageDigest.getInstance("SHA-1").digest((key + WEBSOCKET_GUID).getBytes(US_ASCII)));
        out.write(
                ("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: "
                                + accept + "\r\n\r\n")
                        .getBytes(US_ASCII));
        // One final text frame with a 16-bit length, then a ping.
        out.write(ByteBuffer.allocate(6 + event.length())
                .putShort((short) 0x817e)
                .putShort((short) event.length())
                .put(event.getBytes(US_ASCII))
                .putShort((short) 0x8900)
                .array());
    }
}

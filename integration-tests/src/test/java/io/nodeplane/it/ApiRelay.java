package io.nodeplane.it;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.nodeplane.lab.ControlPlane;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.URLDecoder;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import javax.net.SocketFactory;
import javax.net.ssl.SSLContext;

/** Stands between the proxy and the real API server, to end watches and to refuse or change requests. */
final class ApiRelay implements AutoCloseable {
    /** What becomes of a list or a watch. */
    sealed interface Fault {
        record None() implements Fault {}

        /** Answers in the server's place. The headers end with a line break. */
        record Refuse(int status, String headers) implements Fault {}

        /** Refuses watches alone. */
        record RefuseWatches(int status) implements Fault {}

        /** As a server that knows no protobuf does. */
        record OnlyJson() implements Fault {}

        /** Sends only the start of each list, and keeps its connection open. */
        record StallLists() implements Fault {}

        /** Asks for a position that the server no longer has, so that it ends the watch with its own 410. */
        record ExpireWatches() implements Fault {}
    }

    private record Request(String head, long nanos) {}

    private final ServerSocket server = new ServerSocket(0, 50, InetAddress.ofLiteral(ControlPlane.ADDRESS));
    private final SocketFactory towardsServer;
    private final Set<Socket> open = ConcurrentHashMap.newKeySet();
    private final List<Request> requests = new CopyOnWriteArrayList<>();
    private volatile Fault fault = new Fault.None();

    ApiRelay(ControlPlane plane) throws IOException, GeneralSecurityException {
        Config trusting = Config.empty();
        trusting.setCaCertFile(plane.serverCertificate().toString());
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(null, SSLUtils.trustManagers(trusting), null);
        towardsServer = tls.getSocketFactory();
        inBackground(() -> {
            while (true) {
                Socket client = server.accept();
                inBackground(() -> serve(client));
            }
        });
    }

    String url() {
        return "http://" + ControlPlane.ADDRESS + ":" + server.getLocalPort();
    }

    /** Ends the open watches, so that their successors meet the fault. */
    void inject(Fault next) throws IOException {
        fault = next;
        requests.clear();
        for (Socket socket : open) {
            socket.close();
        }
    }

    void mend() {
        fault = new Fault.None();
    }

    /** The first line of each request since the last fault began. */
    List<String> requestLines() {
        return requests.stream()
                .map(request ->
                        URLDecoder.decode(request.head().lines().findFirst().orElseThrow(), UTF_8))
                .toList();
    }

    /** The times between the requests that match, since the last fault began. */
    List<Duration> gapsBetween(String pattern) {
        List<Long> times = requests.stream()
                .filter(request ->
                        Pattern.compile(pattern).matcher(request.head()).find())
                .map(Request::nanos)
                .toList();
        return IntStream.range(1, times.size())
                .mapToObj(i -> Duration.ofNanos(times.get(i) - times.get(i - 1)))
                .toList();
    }

    @Override
    public void close() throws IOException {
        server.close();
        inject(new Fault.None());
    }

    private void serve(Socket client) throws IOException {
        open.add(client);
        try (client) {
            String head = readHead(client.getInputStream());
            Fault current = head.startsWith("GET ") ? fault : new Fault.None();
            requests.add(new Request(head, System.nanoTime()));
            boolean isWatch = head.contains("watch=true");
            switch (current) {
                case Fault.Refuse(int status, String headers) -> refuse(client, status, headers);
                case Fault.RefuseWatches(int status) when isWatch -> refuse(client, status, "");
                case Fault.OnlyJson() ->
                    forward(client, closing(head).replace("application/vnd.kubernetes.protobuf, ", ""));
                case Fault.StallLists() when !isWatch -> stall(client);
                case Fault.ExpireWatches()
                when isWatch ->
                    forward(client, closing(head).replaceFirst("resourceVersion=\\d+", "resourceVersion=1"));
                default -> forward(client, closing(head));
            }
        } finally {
            open.remove(client);
        }
    }

    private void forward(Socket client, String head) throws IOException {
        try (Socket real = towardsServer.createSocket(
                ControlPlane.ADDRESS, URI.create(ControlPlane.URL).getPort())) {
            real.getOutputStream().write(head.getBytes(ISO_8859_1));
            inBackground(() -> {
                try (real) {
                    client.getInputStream().transferTo(real.getOutputStream());
                }
            });
            real.getInputStream().transferTo(client.getOutputStream());
        }
    }

    /** One request a connection, or the next would pass unseen. */
    private static String closing(String head) {
        return head.replaceFirst("(?i)\r\nConnection: [^\r]*", "").replaceFirst("\r\n", "\r\nConnection: close\r\n");
    }

    private static void stall(Socket client) throws IOException {
        client.getOutputStream()
                .write("HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n{\"items\": [".getBytes(ISO_8859_1));
        client.getInputStream().transferTo(OutputStream.nullOutputStream());
    }

    private static void refuse(Socket client, int status, String headers) throws IOException {
        client.getOutputStream()
                .write(("HTTP/1.1 " + status + " Refused\r\n" + headers
                                + "Content-Length: 0\r\nConnection: close\r\n\r\n")
                        .getBytes(ISO_8859_1));
    }

    private static String readHead(InputStream in) throws IOException {
        StringBuilder head = new StringBuilder();
        while (head.indexOf("\r\n\r\n", Math.max(0, head.length() - 4)) < 0) {
            int next = in.read();
            if (next < 0) {
                throw new EOFException();
            }
            head.append((char) next);
        }
        return head.toString();
    }

    private interface Work {
        void run() throws IOException;
    }

    private static void inBackground(Work work) {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                work.run();
            } catch (IOException _) {
                // Either end has closed.
            }
        });
    }
}

package io.nodeplane.bench.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodeplane.bench.Workload;
import io.nodeplane.bench.report.Figure;
import io.nodeplane.lab.ControlPlane;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import tools.jackson.databind.json.JsonMapper;

/**
 * A trial's line from a guest kernel to the run outside, which writes to the API for it and takes its figures. An API
 * client in the guest would compete with the proxy for the one slow CPU there. It carries one change at a time.
 */
final class Hotline implements Slices, Consumer<Figure>, AutoCloseable {
    private enum Request {
        PREPARE,
        WRITE,
        RECORD
    }

    private final Socket socket;
    private final BufferedReader in;
    private final PrintStream out;

    private Hotline(Socket socket) throws IOException {
        this.socket = socket;
        socket.setTcpNoDelay(true);
        in = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
        out = new PrintStream(socket.getOutputStream(), true, UTF_8);
    }

    static Hotline call(int port) throws IOException {
        return new Hotline(new Socket(ControlPlane.ADDRESS, port));
    }

    /** Serves one caller until it hangs up. */
    static void answer(ServerSocket server, Slices slices, Consumer<Figure> figures) throws IOException {
        try (Hotline line = new Hotline(server.accept())) {
            Deque<Runnable> prepared = new ArrayDeque<>();
            for (String text = line.in.readLine(); text != null; text = line.in.readLine()) {
                String[] words = text.split(" ", 2);
                switch (Request.valueOf(words[0])) {
                    case PREPARE ->
                        prepared.add(slices.replacement(JsonMapper.shared().readValue(words[1], Workload.Pods.class)));
                    case WRITE -> prepared.remove().run();
                    case RECORD -> figures.accept(JsonMapper.shared().readValue(words[1], Figure.class));
                }
                line.out.print("\n");
            }
        }
    }

    @Override
    public Runnable replacement(Workload.Pods pods) {
        ask(Request.PREPARE, JsonMapper.shared().writeValueAsString(pods));
        return () -> ask(Request.WRITE, "");
    }

    @Override
    public void accept(Figure figure) {
        ask(Request.RECORD, JsonMapper.shared().writeValueAsString(figure));
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    private void ask(Request request, String json) {
        out.print(request + " " + json + "\n");
        try {
            if (in.readLine() == null) {
                throw new IOException("the run outside has hung up");
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

package io.nodeplane.daemon.api;

import java.io.IOException;
import java.net.http.WebSocket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Pings a WebSocket, and fails it when nothing comes back.
 *
 * <p>A watch whose server has vanished without a reset looks exactly like a quiet cluster, and the JDK never checks.
 */
final class Heartbeat implements WebSocket.Listener {
    private static final Logger log = LoggerFactory.getLogger(Heartbeat.class);
    private static final Duration PING_PERIOD = Duration.ofSeconds(10);
    private static final int MOST_UNANSWERED = 3;

    private final WebSocket.Listener listener;
    private final AtomicInteger unanswered = new AtomicInteger();

    Heartbeat(WebSocket.Listener listener) {
        this.listener = listener;
    }

    @Override
    public void onOpen(WebSocket socket) {
        listener.onOpen(socket);
        beatLater(socket);
    }

    @Override
    public @Nullable CompletionStage<?> onText(WebSocket socket, CharSequence data, boolean last) {
        unanswered.set(0);
        return listener.onText(socket, data, last);
    }

    @Override
    public @Nullable CompletionStage<?> onBinary(WebSocket socket, ByteBuffer data, boolean last) {
        unanswered.set(0);
        return listener.onBinary(socket, data, last);
    }

    @Override
    public @Nullable CompletionStage<?> onPong(WebSocket socket, ByteBuffer message) {
        unanswered.set(0);
        return listener.onPong(socket, message);
    }

    @Override
    public @Nullable CompletionStage<?> onClose(WebSocket socket, int status, String reason) {
        return listener.onClose(socket, status, reason);
    }

    @Override
    public void onError(WebSocket socket, Throwable error) {
        listener.onError(socket, error);
    }

    private void beatLater(WebSocket socket) {
        CompletableFuture.delayedExecutor(PING_PERIOD.toMillis(), TimeUnit.MILLISECONDS)
                .execute(() -> beat(socket));
    }

    private void beat(WebSocket socket) {
        if (socket.isInputClosed()) {
            return;
        }
        if (unanswered.getAndIncrement() >= MOST_UNANSWERED) {
            log.warn("A watch has gone silent; opening a new one");
            socket.abort();
            listener.onError(socket, new IOException("the API server answers no ping"));
            return;
        }
        var _ = socket.sendPing(ByteBuffer.allocate(0)); // A ping that fails is one more that goes unanswered.
        beatLater(socket);
    }
}

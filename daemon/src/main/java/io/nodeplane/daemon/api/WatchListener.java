package io.nodeplane.daemon.api;

import java.net.http.WebSocket;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletionStage;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells a {@link WatchedResource} how its open watch fares. */
final class WatchListener implements WebSocket.Listener {
    private static final Pattern ERROR = Pattern.compile("\\{\"type\":\"ERROR\",.*\"code\":(\\d{3})");

    private final WebSocket.Listener informer;
    private final WatchedResource resource;

    /** An error is short, and is the only message whose parts are kept. */
    private final StringBuilder error = new StringBuilder();

    private boolean atStart = true;

    WatchListener(WebSocket.Listener informer, WatchedResource resource) {
        this.informer = informer;
        this.resource = resource;
    }

    @Override
    public void onOpen(WebSocket socket) {
        resource.opened();
        informer.onOpen(socket);
    }

    @Override
    public @Nullable CompletionStage<?> onText(WebSocket socket, CharSequence data, boolean last) {
        if (!error.isEmpty() || (atStart && mayBeginAnError(data))) {
            error.append(data);
        }
        atStart = last;
        if (last) {
            Matcher failure = ERROR.matcher(error);
            if (failure.lookingAt()) {
                resource.broke(Integer.parseInt(failure.group(1)));
            } else {
                resource.delivered();
            }
            error.setLength(0);
        }
        return informer.onText(socket, data, last);
    }

    @Override
    public @Nullable CompletionStage<?> onBinary(WebSocket socket, ByteBuffer data, boolean last) {
        return informer.onBinary(socket, data, last);
    }

    @Override
    public @Nullable CompletionStage<?> onPong(WebSocket socket, ByteBuffer message) {
        return informer.onPong(socket, message);
    }

    @Override
    public @Nullable CompletionStage<?> onClose(WebSocket socket, int status, String reason) {
        return informer.onClose(socket, status, reason);
    }

    @Override
    public void onError(WebSocket socket, Throwable failure) {
        resource.lost();
        informer.onError(socket, failure);
    }

    private static boolean mayBeginAnError(CharSequence data) {
        Matcher start = ERROR.matcher(data);
        return start.lookingAt() || start.hitEnd();
    }
}

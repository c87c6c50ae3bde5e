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

    private static final int LONGEST_ERROR = 2048;

    private final WebSocket.Listener informer;
    private final WatchedResource resource;

    /** The start of the message that is arriving. */
    private final StringBuilder start = new StringBuilder();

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
        start.append(data, 0, Math.min(data.length(), LONGEST_ERROR - start.length()));
        if (last) {
            Matcher failure = ERROR.matcher(start);
            if (failure.lookingAt()) {
                resource.broke(Integer.parseInt(failure.group(1)));
            } else {
                resource.delivered();
            }
            start.setLength(0);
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
}

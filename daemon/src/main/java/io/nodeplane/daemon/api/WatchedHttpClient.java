package io.nodeplane.daemon.api;

import io.fabric8.kubernetes.client.Version;
import java.io.IOException;
import java.net.Authenticator;
import java.net.CookieHandler;
import java.net.ProxySelector;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.net.http.WebSocketHandshakeException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** The JDK's client, with each request counted, each page bounded, and a {@link Heartbeat} on each WebSocket. */
final class WatchedHttpClient extends HttpClient {
    private final Supplier<HttpClient> real;
    private final RequestLog requests;
    private final Optional<Watches> watches;

    /** By resource, in whichever namespace. */
    private final ConcurrentMap<String, PageSizer> pageSizers = new ConcurrentHashMap<>();

    WatchedHttpClient(Supplier<HttpClient> real, RequestLog requests, Optional<Watches> watches) {
        this.watches = watches;
        this.real = real;
        this.requests = requests;
    }

    @Override
    public <T> CompletableFuture<HttpResponse<T>> sendAsync(HttpRequest request, HttpResponse.BodyHandler<T> body) {
        return sendAsync(request, body, null);
    }

    @Override
    public <T> CompletableFuture<HttpResponse<T>> sendAsync(
            HttpRequest request,
            HttpResponse.BodyHandler<T> body,
            HttpResponse.@Nullable PushPromiseHandler<T> pushes) {
        if (!request.method().equals("GET")) {
            return sendCounted(request, body, pushes);
        }
        if (request.uri().toString().contains("watch=true")) {
            return watches.isEmpty()
                    ? sendCounted(request, body, pushes)
                    : watches.get().at(request.uri()).watchOverPlainHttp(() -> sendCounted(request, body, pushes));
        }
        if (watches.isEmpty()) {
            return sendSized(request, body);
        }
        return watches.get().at(request.uri()).list(() -> ListRequests.send(request, body, this::sendSized));
    }

    private <T> CompletableFuture<HttpResponse<T>> sendSized(HttpRequest request, HttpResponse.BodyHandler<T> body) {
        if (!PageSizer.isPaged(request)) {
            return sendCounted(request, body, null);
        }
        String path = request.uri().getPath();
        return pageSizers
                .computeIfAbsent(path.substring(path.lastIndexOf('/') + 1), _ -> new PageSizer())
                .send(request, body, (asked, handler) -> sendCounted(asked, handler, null));
    }

    private <T> CompletableFuture<HttpResponse<T>> sendCounted(
            HttpRequest request,
            HttpResponse.BodyHandler<T> body,
            HttpResponse.@Nullable PushPromiseHandler<T> pushes) {
        return counted(
                request.method(), request.uri(), real.get().sendAsync(request, body, pushes), HttpResponse::statusCode);
    }

    @Override
    public WebSocket.Builder newWebSocketBuilder() {
        WebSocket.Builder builder = real.get().newWebSocketBuilder();
        return new WebSocket.Builder() {
            @Override
            public CompletableFuture<WebSocket> buildAsync(URI url, WebSocket.Listener listener) {
                return watches.isPresent()
                        ? watches.get().at(url).watch(listener, wrapped -> open(url, wrapped))
                        : open(url, listener);
            }

            private CompletableFuture<WebSocket> open(URI url, WebSocket.Listener listener) {
                // Dashboards take any code but 2xx for trouble, so an accepted watch counts as 200, not 101.
                return counted("GET", url, builder.buildAsync(url, new Heartbeat(listener)), _ -> 200);
            }

            @Override
            public WebSocket.Builder header(String name, String value) {
                builder.header(name, value);
                return this;
            }

            @Override
            public WebSocket.Builder connectTimeout(Duration timeout) {
                builder.connectTimeout(timeout);
                return this;
            }

            @Override
            public WebSocket.Builder subprotocols(String first, String... others) {
                builder.subprotocols(first, others);
                return this;
            }
        };
    }

    private <T> CompletableFuture<T> counted(
            String method, URI url, CompletableFuture<T> answer, ToIntFunction<T> status) {
        long start = System.nanoTime();
        return answer.whenComplete((value, failure) -> {
            Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
            if (cause == null) {
                requests.answered(method, url, start, status.applyAsInt(value));
            } else if (cause instanceof WebSocketHandshakeException refusal) {
                requests.answered(method, url, start, refusal.getResponse().statusCode());
            } else {
                requests.failed(method, url, start, cause);
            }
        });
    }

    @Override
    public <T> HttpResponse<T> send(HttpRequest request, HttpResponse.BodyHandler<T> body)
            throws IOException, InterruptedException {
        return real.get().send(request, body);
    }

    @Override
    public Optional<CookieHandler> cookieHandler() {
        return real.get().cookieHandler();
    }

    @Override
    public Optional<Duration> connectTimeout() {
        return real.get().connectTimeout();
    }

    @Override
    public Redirect followRedirects() {
        return real.get().followRedirects();
    }

    @Override
    public Optional<ProxySelector> proxy() {
        return real.get().proxy();
    }

    @Override
    public SSLContext sslContext() {
        return real.get().sslContext();
    }

    @Override
    public SSLParameters sslParameters() {
        return real.get().sslParameters();
    }

    @Override
    public Optional<Authenticator> authenticator() {
        return real.get().authenticator();
    }

    @Override
    public Version version() {
        return real.get().version();
    }

    @Override
    public Optional<Executor> executor() {
        return real.get().executor();
    }
}

package io.nodeplane.daemon.api;

import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import java.lang.reflect.Proxy;
import java.net.http.HttpClient;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Function;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** Puts a {@link WatchedHttpClient} under fabric8. */
final class WatchedHttpClientFactory extends JdkHttpClientFactory {
    private final @Nullable String serverName;
    private final Executor threads;
    private final RequestLog requests;
    private final Optional<Watches> watches;

    private final Function<HttpClient.Builder, CurrentClient> renewing;

    WatchedHttpClientFactory(
            @Nullable String serverName,
            Executor threads,
            RequestLog requests,
            Optional<Watches> watches,
            Function<HttpClient.Builder, CurrentClient> renewing) {
        this.renewing = renewing;
        this.serverName = serverName;
        this.threads = threads;
        this.requests = requests;
        this.watches = watches;
    }

    /** fabric8 offers a hook for the builder only, so its {@code build} is where the client gets wrapped. */
    @Override
    protected HttpClient.Builder createNewHttpClientBuilder() {
        HttpClient.Builder real = HttpClient.newBuilder().executor(threads);
        return (HttpClient.Builder) Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {HttpClient.Builder.class},
                (_, method, arguments) -> method.getName().equals("build")
                        ? new WatchedHttpClient(renewing.apply(real), requests, watches)
                        : method.invoke(real, arguments));
    }

    /** The JDK sends this name, and checks the certificate against it, when the server is given by its IP address. */
    @Override
    protected void additionalConfig(HttpClient.Builder builder) {
        if (serverName != null && !serverName.isEmpty()) {
            SSLParameters parameters = new SSLParameters();
            parameters.setServerNames(List.of(new SNIHostName(serverName)));
            builder.sslParameters(parameters);
        }
    }
}

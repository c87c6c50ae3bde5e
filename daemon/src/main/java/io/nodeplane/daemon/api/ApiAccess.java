package io.nodeplane.daemon.api;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/** Finds the API server and our credentials where kube-proxy would. */
public final class ApiAccess {
    private static final Path SERVICE_ACCOUNT = Path.of("/var/run/secrets/kubernetes.io/serviceaccount");

    private ApiAccess() {}

    /** Reads a server's address, which may leave out the scheme. */
    public static URI serverUrl(String text) {
        String problem = '"' + text + "\" is not a URL such as https://10.0.0.1:6443";
        try {
            URI url = new URI(text.contains("://") ? text : "https://" + text);
            if (url.getHost() == null || !Set.of("http", "https").contains(url.getScheme()) || url.getPort() > 65535) {
                throw new IllegalArgumentException(problem);
            }
            return url;
        } catch (URISyntaxException e) {
            throw new IllegalArgumentException(problem, e);
        }
    }

    static Config resolve(Login login) throws IOException {
        Optional<URI> master = login.master();
        if (login.kubeconfig().isPresent()) {
            return Kubeconfig.read(login.kubeconfig().get(), master, login.certificateOnly());
        }
        if (master.isEmpty()) {
            return inCluster();
        }
        Config config = Config.empty();
        config.setMasterUrl(master.get().toString());
        return config;
    }

    private static Config inCluster() throws IOException {
        String host = requireNonNullElse(System.getenv("KUBERNETES_SERVICE_HOST"), "");
        String port = requireNonNullElse(System.getenv("KUBERNETES_SERVICE_PORT"), "");
        if (host.isEmpty() || port.isEmpty()) {
            throw new IOException(
                    "no API server is known, and this is not a pod; pass --kubeconfig, --config or --services-dir");
        }
        Config config = Config.empty();
        try {
            config.setMasterUrl(serverUrl((host.contains(":") ? "[" + host + "]" : host) + ":" + port)
                    .toString());
        } catch (IllegalArgumentException e) {
            throw new IOException("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT: " + e.getMessage(), e);
        }
        config.setOauthTokenProvider(new TokenFile(SERVICE_ACCOUNT.resolve("token")));
        config.setCaCertFile(SERVICE_ACCOUNT.resolve("ca.crt").toString());
        return config;
    }
}

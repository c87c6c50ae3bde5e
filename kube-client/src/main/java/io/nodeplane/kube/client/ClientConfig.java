package io.nodeplane.kube.client;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.Optional;
import okhttp3.HttpUrl;

/**
 * Where to find the API server and our credentials. With neither a kubeconfig nor a master, they are the pod's own.
 *
 * @param certificate a file with a certificate and its key. Once it exists, it replaces the kubeconfig's.
 * @param certificateOnly whether the kubeconfig, or the pod, only says where the server is
 */
public record ClientConfig(
        Optional<Path> kubeconfig, Optional<URI> master, Optional<Path> certificate, boolean certificateOnly) {
    private static final Path SERVICE_ACCOUNT = Path.of("/var/run/secrets/kubernetes.io/serviceaccount");

    public static ClientConfig of(Optional<Path> kubeconfig, Optional<URI> master) {
        return new ClientConfig(kubeconfig, master, Optional.empty(), false);
    }

    public boolean isInCluster() {
        return kubeconfig.isEmpty() && master.isEmpty();
    }

    /** Reads a server's address, which may leave out the scheme. */
    public static URI serverUrl(String text) {
        String problem = '"' + text + "\" is not a URL such as https://10.0.0.1:6443";
        try {
            URI url = new URI(text.contains("://") ? text : "https://" + text);
            if (url.getHost() == null || HttpUrl.get(url) == null) {
                throw new IllegalArgumentException(problem);
            }
            return url;
        } catch (URISyntaxException e) {
            throw new IllegalArgumentException(problem, e);
        }
    }

    /** The kubeconfig's certificate and key in PEM, if it has any. Throws if the kubeconfig cannot be used. */
    public Optional<String> ownCertificate() throws IOException {
        return resolve().credentials() instanceof StaticCredentials own
                ? own.current().certificate()
                : Optional.empty();
    }

    /** The text of a kubeconfig for the same server that uses the {@link #certificate}. */
    public String toKubeconfig() throws IOException {
        return new Kubeconfig(kubeconfig.orElseThrow(), master).withCertificate(certificate.orElseThrow());
    }

    RestConfig resolve() throws IOException {
        if (kubeconfig.isPresent()) {
            Kubeconfig file = new Kubeconfig(kubeconfig.get(), master);
            return certificateOnly ? RestConfig.of(file.server(), StaticCredentials.NONE) : file.withUser();
        }
        return master.isPresent()
                ? RestConfig.of(RestConfig.Server.at(master.get(), PemSource.NONE), StaticCredentials.NONE)
                : certificateOnly ? RestConfig.of(inCluster().server(), StaticCredentials.NONE) : inCluster();
    }

    private static RestConfig inCluster() throws IOException {
        String host = requireNonNullElse(System.getenv("KUBERNETES_SERVICE_HOST"), "");
        String port = requireNonNullElse(System.getenv("KUBERNETES_SERVICE_PORT"), "");
        if (host.isEmpty() || port.isEmpty()) {
            throw new IOException(
                    "no API server is known, and this is not a pod; pass --kubeconfig, --config or --services-dir");
        }
        URI url;
        try {
            url = serverUrl((host.contains(":") ? "[" + host + "]" : host) + ":" + port);
        } catch (IllegalArgumentException e) {
            throw new IOException("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT: " + e.getMessage(), e);
        }
        TokenFile token = new TokenFile(SERVICE_ACCOUNT.resolve("token"));
        return RestConfig.of(
                RestConfig.Server.at(
                        url, PemSource.of("", SERVICE_ACCOUNT.resolve("ca.crt").toString())),
                new StaticCredentials(() -> Optional.of("Bearer " + token.current()), PemSource.NONE, PemSource.NONE));
    }
}

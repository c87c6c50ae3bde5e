package io.nodeplane.kube.client;

import java.net.URI;
import java.util.Optional;
import okhttp3.Headers;

/** All that a request needs to know, once the kubeconfig or the pod's environment has been read. */
record RestConfig(Server server, Credentials credentials, Headers impersonation) {
    /**
     * How to reach the server, and to know that it is the right one.
     *
     * @param tlsServerName the name that its certificate must have; empty for the URL's host
     * @param proxy the kubeconfig's, which comes before the environment's
     */
    record Server(
            URI url,
            PemSource authority,
            boolean insecure,
            String tlsServerName,
            Optional<URI> proxy,
            boolean compression) {
        static Server at(URI url, PemSource authority) {
            return new Server(url, authority, false, "", Optional.empty(), true);
        }
    }

    static RestConfig of(Server server, Credentials credentials) {
        return new RestConfig(server, credentials, Headers.of());
    }
}

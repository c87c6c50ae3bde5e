package io.nodeplane.daemon.api;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Where the API server is, and who we are to it. With neither a kubeconfig nor a master, it is the pod's service account.
 *
 * @param certificate a file with a certificate and its key. Once it exists, it replaces the kubeconfig's.
 * @param certificateOnly whether the kubeconfig only says where the server is
 */
public record Login(
        Optional<Path> kubeconfig, Optional<URI> master, Optional<Path> certificate, boolean certificateOnly) {
    public static Login of(Optional<Path> kubeconfig, Optional<URI> master) {
        return new Login(kubeconfig, master, Optional.empty(), false);
    }

    /** The kubeconfig's certificate and key in PEM, if it has any. Throws if it cannot be used. */
    public Optional<String> ownCertificate() throws IOException {
        return new ClientKeys(ApiAccess.resolve(this), Optional.empty()).pem();
    }

    /** A kubeconfig for the same server that uses the certificate. */
    public String toKubeconfig() throws IOException {
        return Kubeconfig.withCertificate(kubeconfig.orElseThrow(), master, certificate.orElseThrow());
    }
}

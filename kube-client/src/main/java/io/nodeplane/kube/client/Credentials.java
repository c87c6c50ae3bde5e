package io.nodeplane.kube.client;

import java.io.IOException;
import java.util.Optional;

/** Who we are to the API server. Each request asks again, as tokens and certificates rotate. */
sealed interface Credentials permits StaticCredentials, ExecCredentials {
    /**
     * What one request presents.
     *
     * @param authorization the value of that header
     * @param certificate a certificate and its key, in PEM
     */
    record Credential(Optional<String> authorization, Optional<String> certificate) {
        /** The record's own would print secrets. */
        @Override
        public String toString() {
            return "a credential";
        }
    }

    Credential current() throws IOException;

    /** The server has answered a request that presented it with 401. */
    default void rejected(Credential credential) {}
}

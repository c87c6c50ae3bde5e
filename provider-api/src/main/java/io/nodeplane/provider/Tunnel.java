package io.nodeplane.provider;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.util.List;

/** The client of one port-forward. Call either {@link #serve} or {@link #relayTo}, once, or throw to refuse it. */
public interface Tunnel {
    /** The provider's end of the session. */
    @FunctionalInterface
    interface Forwarder {
        /** Carries one connection until it ends. The thread is interrupted if the client goes. */
        void forward(int port, InputStream fromClient, OutputStream toClient) throws IOException, InterruptedException;
    }

    /** The ports that the client has named in advance. Most clients name none. */
    List<Integer> ports();

    /** Accepts the session, gives each of its connections a thread, and returns when the client has gone. */
    void serve(Forwarder forwarder) throws IOException, InterruptedException;

    /** Passes the session on to an {@code http} server that speaks the kubelet's streaming protocols, and returns. */
    void relayTo(URI url) throws IOException;
}

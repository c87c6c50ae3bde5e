package io.nodeplane.provider;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;

/** The client of one exec or attach. Call either {@link #serve} or {@link #relayTo}, once, or throw to refuse it. */
public interface Terminal {
    /** The provider's end of the session. */
    @FunctionalInterface
    interface Command {
        /**
         * Returns the exit code. A stream that the client has not asked for is empty, or discards what it gets. The
         * thread is interrupted if the client goes.
         */
        int run(InputStream stdin, OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException;
    }

    /** Hears the size of the client's window. */
    @FunctionalInterface
    interface ResizeListener {
        void resized(int columns, int rows);
    }

    boolean hasStdin();

    boolean hasStdout();

    boolean hasStderr();

    boolean isTty();

    /** Call it before {@link #serve}. */
    void onResize(ResizeListener listener);

    /** Accepts the session, and runs the command on this thread. */
    void serve(Command command) throws IOException, InterruptedException;

    /** Passes the session on to an {@code http} server that speaks the kubelet's streaming protocols, and returns. */
    void relayTo(URI url) throws IOException;
}

package io.nodeplane.http;

import java.util.concurrent.Callable;

/** What a {@link Handler} does about a request. */
public sealed interface Reply permits Response, Reply.Deferred, Reply.HangUp {
    /** Work that may block or take long. It gets a virtual thread, which is interrupted if the connection is closed. */
    record Deferred(Callable<Response> work) implements Reply {}

    /** Closes the connection without an answer. */
    record HangUp() implements Reply {}
}

package io.nodeplane.http;

import java.util.concurrent.Callable;

/** What a {@link Handler} does about a request. */
public sealed interface HttpReply permits Response, HttpReply.Deferred, HttpReply.HangUp {
    /** Work that may block or take long. It gets a virtual thread, which is interrupted if the connection is closed. */
    record Deferred(Callable<Response> work) implements HttpReply {}

    /** Closes the connection without an answer. */
    record HangUp() implements HttpReply {}
}

package io.nodeplane.lab;

import java.net.InetAddress;

/** What came of one connection. */
public sealed interface Outcome {
    Outcome REFUSED = new Failed("refused");
    Outcome SILENCE = new Failed("silence");

    /** The pod's name, or what happened instead. */
    String label();

    /** Who answered, and which address it took for the client's. */
    record Reached(String label, InetAddress seenSource) implements Outcome {}

    record Failed(String label) implements Outcome {}
}

package io.nodeplane.agent.task;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.stream.Stream;

/** Puts an exception into one line for an operator. */
public final class Failures {
    private Failures() {}

    public static String describe(Throwable failure) {
        return switch (failure) {
            case UncheckedIOException wrapper -> describe(requireNonNull(wrapper.getCause()));
            case NoSuchFileException missing -> missing.getFile() + ": no such file or directory";
            case AccessDeniedException denied -> denied.getFile() + ": permission denied";
            case FileSystemException other when other.getReason() == null -> other.toString();
            case ConnectException refused when refused.getMessage() == null -> "connection refused";
            case IOException expected -> requireNonNullElse(expected.getMessage(), expected.toString());
            default ->
                failure + " at "
                        + Stream.of(failure.getStackTrace())
                                .filter(frame -> frame.getClassName().startsWith("io.nodeplane"))
                                .findFirst()
                                .map(String::valueOf)
                                .orElse("an unknown place");
        };
    }
}

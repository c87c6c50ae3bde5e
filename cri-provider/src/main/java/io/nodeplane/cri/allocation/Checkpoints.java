package io.nodeplane.cri.allocation;

import io.nodeplane.agent.json.Json;
import io.nodeplane.agent.task.Failures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/** Reads the files in which allocators remember who holds what. */
public final class Checkpoints {
    private Checkpoints() {}

    /** Empty if there is no such file. */
    public static <T> Optional<T> read(Path file, Class<T> type) throws IOException {
        try {
            return Optional.of(Optional.ofNullable(Json.read(Files.readString(file), type))
                    .orElseThrow(() -> new IOException("it holds nothing")));
        } catch (NoSuchFileException _) {
            return Optional.empty();
        } catch (IOException e) {
            throw damaged(file, Failures.describe(e));
        }
    }

    public static IOException damaged(Path file, String how) {
        return new IOException(
                "cannot read " + file + ": " + how + "; drain the node, delete the file, and restart nodeplane");
    }
}

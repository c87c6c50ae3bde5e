package io.nodeplane.core.health;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * A file that exists while this process is ready. A probe of the shared health port could not tell this process from the
 * one that it is to replace.
 */
public record ReadyFile(Path path, ProxyHealth health) {
    private static final Duration POLL = Duration.ofMillis(200);

    /** Returns after the first sync, from when on the process stays ready. */
    public void run() throws IOException, InterruptedException {
        try {
            while (!health.isReady()) {
                show(health.isReadyOrStandingBy());
                Thread.sleep(POLL);
            }
            show(true);
        } catch (IOException e) {
            throw new IOException("--ready-file: cannot write " + path + "; name a file in a writable directory", e);
        }
    }

    private void show(boolean ready) throws IOException {
        if (ready) {
            Files.write(path, new byte[0]);
        } else {
            Files.deleteIfExists(path);
        }
    }
}

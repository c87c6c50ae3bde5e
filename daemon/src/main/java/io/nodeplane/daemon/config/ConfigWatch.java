package io.nodeplane.daemon.config;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends the process when its config file is edited, so that the restart reads the new one. There is no reload.
 *
 * <p>A mounted ConfigMap changes by swapping a link. That is only logged: every node would restart at the same moment,
 * with a file that none has tried.
 */
public final class ConfigWatch {
    private static final Logger log = LoggerFactory.getLogger(ConfigWatch.class);

    private final Path file;
    private final Path realFile;
    private final FileTime modified;

    public ConfigWatch(Path file) throws IOException {
        this.file = file;
        this.realFile = file.toRealPath();
        this.modified = Files.getLastModifiedTime(realFile);
    }

    /** Returns if the file was swapped, and throws if it was edited. */
    public void run() throws InterruptedException, IOException {
        while (true) {
            Thread.sleep(Duration.ofSeconds(1));
            if (!isUnchanged()) {
                Thread.sleep(Duration.ofMillis(100)); // A swap may be half done.
                if (Files.exists(file) && !file.toRealPath().equals(realFile)) {
                    log.warn("{} has a new version, which takes effect at the next start", file);
                    return;
                }
                throw new ConfigException(file + " has changed; exiting so that a restart reads it");
            }
        }
    }

    private boolean isUnchanged() {
        try {
            return file.toRealPath().equals(realFile)
                    && Files.getLastModifiedTime(realFile).equals(modified);
        } catch (IOException e) {
            return false;
        }
    }
}

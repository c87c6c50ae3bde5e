package io.nodeplane.it.deploy;

import io.nodeplane.lab.node.Image;
import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;

/** What the scripts have built. */
final class Release {
    static final String VERSION = builtVersion();
    static final Path TARBALL = Path.of("target/nodeplane.tar.gz").toAbsolutePath();
    static final Image IMAGE = new Image(
            "nodeplane:" + VERSION, Path.of("target/nodeplane-image.tar").toAbsolutePath());

    /** All of it, with checksums. Only {@code scripts/release} makes this. */
    static final Path FOLDER = Path.of("target/release").toAbsolutePath();

    /** With this in its environment, nodeplane fails where it would otherwise start without its class cache. */
    static final String REQUIRE_CACHE = "NODEPLANE_JAVA_OPTS=-XX:AOTMode=on";

    private Release() {}

    private static String builtVersion() {
        try (Reader file = Files.newBufferedReader(Path.of("daemon/target/maven-archiver/pom.properties"))) {
            Properties properties = new Properties();
            properties.load(file);
            return properties.getProperty("version");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

package io.nodeplane.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Image;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** What {@code scripts/release} says of its files is true. */
@Tag("deploy")
class ReleaseIT {
    private static final String NAME = "nodeplane-" + Release.VERSION + "-linux-" + Image.architecture();

    @Test
    void everyFileHasItsChecksum() {
        assertThat(inRelease("sha256sum --check SHA256SUMS"))
                .containsExactlyInAnyOrder(
                        NAME + ".tar.gz: OK",
                        NAME + ".cdx.json: OK",
                        NAME + "-image.tar: OK",
                        NAME + "-image.cdx.json: OK");
    }

    @Test
    void theTarballsSbomNamesEachJarAndTheRuntime() {
        List<String> jars =
                inRelease("tar -tf %s.tar.gz | grep -oP '/lib/\\K[^/]+-[0-9][^/]*(?=\\.jar$)'".formatted(NAME));

        assertThat(components(NAME, "maven"))
                .map(jar ->
                        jar.path("name").asString() + "-" + jar.path("version").asString()
                                + jar.path("purl")
                                        .asString()
                                        .replaceAll(".*classifier=(\\w+).*|.*", "-$1")
                                        .replaceAll("-+$", ""))
                .containsExactlyInAnyOrderElementsOf(jars);
        assertThat(components(NAME, "generic/openjdk"))
                .singleElement()
                .satisfies(java -> assertThat(java.path("version").asString()).startsWith("25"));
    }

    @Test
    void theImagesSbomAddsItsDebianPackages() {
        String image = NAME + "-image";
        List<String> packages =
                inRelease("tar -xOf %s.tar system.tar.gz | tar -tz | grep -oP 'status\\.d/\\K.+'".formatted(image));

        assertThat(components(image, "")).containsAll(components(NAME, ""));
        assertThat(components(image, "deb"))
                .map(deb -> deb.path("name").asString())
                .contains("iptables", "libc6")
                .containsExactlyInAnyOrderElementsOf(packages);
    }

    @Test
    void theImageIsLabelledWithItsVersion() {
        JsonNode config = Documents.parse(inRelease("tar -xOf " + NAME + "-image.tar config.json | jq -c .")
                .getFirst());

        assertThat(config.at("/config/Labels/org.opencontainers.image.version").asString())
                .isEqualTo(Release.VERSION);
    }

    private static List<JsonNode> components(String name, String type) {
        return Documents.parse(Scratch.read(Release.FOLDER.resolve(name + ".cdx.json")))
                .path("components")
                .valueStream()
                .filter(component -> component.path("purl").asString().startsWith("pkg:" + type))
                .toList();
    }

    private static List<String> inRelease(String script) {
        return Shell.script(Release.FOLDER, script).lines().toList();
    }
}

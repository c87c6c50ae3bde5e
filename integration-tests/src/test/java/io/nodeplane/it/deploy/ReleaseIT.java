package io.nodeplane.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.node.Documents;
import io.nodeplane.lab.node.Image;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import tools.jackson.databind.JsonNode;

/** What {@code scripts/release} says of its files is true. */
@Tag("deploy")
class ReleaseIT {
    private static final String PREFIX = "nodeplane-" + Release.VERSION;
    private static final String NAME = PREFIX + "-linux-" + Image.architecture();

    @Test
    void everyFileHasItsChecksum() {
        Stream<String> ofEach = Stream.of("-linux-amd64", "-linux-arm64")
                .flatMap(platform -> Stream.of(".tar.gz", ".cdx.json", "-image.tar", "-image.cdx.json")
                        .map(kind -> platform + kind));

        assertThat(inRelease("sha256sum --check SHA256SUMS"))
                .containsExactlyInAnyOrderElementsOf(Stream.concat(ofEach, Stream.of("-image.tar"))
                        .map(file -> PREFIX + file + ": OK")
                        .toList());
    }

    @Test
    @ExtendWith(SiteExtension.class)
    void containerdFindsBothPlatformsInOneArchive(Site site) {
        String ctr = "TMPDIR=/run/tmp ctr --namespace k8s.io images ";

        site.machine()
                .sh(ctr + "import --all-platforms --base-name=lab.test/nodeplane "
                        + Release.FOLDER.resolve(PREFIX + "-image.tar"));

        assertThat(site.machine().sh(ctr + "list").lines())
                .anyMatch(line -> line.startsWith("lab.test/" + Release.IMAGE.name() + " ")
                        && line.contains("linux/amd64,linux/arm64"));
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

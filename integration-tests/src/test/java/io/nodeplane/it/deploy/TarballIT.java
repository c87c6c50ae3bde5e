package io.nodeplane.it.deploy;

import static io.nodeplane.it.deploy.Patience.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tarball, unpacked under a path with a space, on a machine whose PATH has the iptables tools and no Java. */
@Tag("release")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TarballIT {
    private final Path folder = Scratch.folder("some where");
    private final Path home = folder.resolve("nodeplane-" + Release.VERSION);
    private final Path tools = Scratch.folder("tools");

    @BeforeAll
    void unpack() {
        Shell.run("tar", "--extract", "--file=" + Release.TARBALL, "--directory=" + folder);
        Shell.script(tools, """
                for name in iptables iptables-save iptables-restore; do ln -s "$(command -v xtables-nft-multi)" $name; done
                """);
    }

    @Test
    void itCarriesPacketsFromItsClassCache() {
        Path pages = Scratch.folder("pages");
        Scratch.write(pages.resolve("index.html"), "hello");
        try (BareNode node = new BareNode();
                Daemon _ = node.start(List.of("busybox", "httpd", "-f", "-p", "8080", "-h", pages.toString()));
                Daemon proxy = node.start(command(
                        home,
                        Release.REQUIRE_CACHE,
                        "--services-dir=" + Path.of("examples").toAbsolutePath(),
                        "--conntrack-max-per-core=0"))) {
            Stream.of("10.244.0.11", "10.244.0.12", "10.244.0.13").forEach(node::addAddress);
            eventually(() -> assertThat(node.get("127.0.0.1", 10256, "/readyz"))
                    .as(proxy.log())
                    .startsWith("ok"));

            assertThat(node.get("10.96.0.80", 80, "/")).isEqualTo("hello");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"--pod-agent", "--v=0"})
    void eachClassCacheSuitsALargeNodeAndHoldsNoMachineCode(String choosingTheCache) {
        String options = " -XX:MaxRAM=1024g -XX:+AOTAdapterCaching -XX:+AOTStubCaching -Xlog:aot+codecache+init";

        assertThat(run(home, Release.REQUIRE_CACHE + options, choosingTheCache, "--version"))
                .contains("AOT Code Cache is empty", "nodeplane v" + Release.VERSION);
    }

    @Test
    void aCopyThatLostItsFileTimesStillStartsWithoutAWarning() {
        Path copy = folder.resolve("copy");
        Shell.script(folder, """
                cp --archive --link '%s' copy
                cp --remove-destination '%1$s/lib/nodeplane.jar' copy/lib/
                """.formatted(home));

        assertThat(Shell.attempt(command(copy, Release.REQUIRE_CACHE, "--version"), "")
                        .output())
                .contains("Unable to use AOT cache");
        assertThat(run(copy, "NODEPLANE_JAVA_OPTS=", "--version")).matches("nodeplane v.*\n");
    }

    private String run(Path from, String variable, String... flags) {
        return Shell.attempt(command(from, variable, flags), "").orThrow();
    }

    private List<String> command(Path from, String variable, String... flags) {
        Stream<String> launch =
                Stream.of("env", "--ignore-environment", "PATH=" + tools, variable, from + "/bin/nodeplane");
        return Stream.concat(launch, Stream.of(flags)).toList();
    }
}

package io.nodeplane.cri.image;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodeplane.agent.config.CredentialProvider;
import io.nodeplane.agent.host.Directories;
import io.nodeplane.agent.spec.ImageName;
import io.nodeplane.agent.spec.NodePod;
import io.nodeplane.agent.spec.TestPods;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CredentialPluginTest {
    private static final String VERSION = "credentialprovider.kubelet.k8s.io/v1";
    private static final NodePod POD = TestPods.pod("containers: [{name: main}]");

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({"Image, 1h, 3", "Registry, 1h, 2", "Global, 1h, 1", "Global, 0s, 4"})
    void anAnswerIsKeptAsLongAndAsWidelyAsItSays(String keyType, String duration, int attempts) throws Exception {
        CredentialPlugin plugin = pluginThatRuns("""
                echo '{"apiVersion": "%s", "kind": "CredentialProviderResponse", "cacheKeyType": "%s", "cacheDuration": "%s",
                  "auth": {"*.lab.test": {"username": "'"$1"'", "password": "'"$SECRET"'"}}}'
                """.formatted(VERSION, keyType, duration));

        for (String image : List.of("a.lab.test/one:1", "a.lab.test/one:2", "a.lab.test/two", "b.lab.test/one")) {
            assertThat(plugin.loginsFor(POD, ImageName.parse(image).orElseThrow()))
                    .map(login -> login.getUsername() + ":" + login.getPassword())
                    .containsExactly("a b:hunter2");
        }
        assertThat(plugin.loginsFor(POD, ImageName.parse("other.test/one").orElseThrow()))
                .isEmpty();

        assertThat(Files.readAllLines(folder.resolve("requests")))
                .hasSize(attempts)
                .startsWith(
                        "{\"apiVersion\":\"%s\",\"kind\":\"CredentialProviderRequest\",\"image\":\"a.lab.test/one\"}"
                                .formatted(VERSION));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            echo denied >&2; exit 3  | exited with 3: denied
            trap '' TERM; exec sleep 600 | took over 3s
            echo hunter2             | not a valid
            echo '{}'                | not a CredentialProviderResponse
            """)
    void aFailureIsNamedAndTheOutputIsNotQuoted(String script, String message) throws IOException {
        CredentialPlugin plugin = pluginThatRuns(script);

        assertThatThrownBy(() ->
                        plugin.loginsFor(POD, ImageName.parse("a.lab.test/one").orElseThrow()))
                .hasMessageContaining(message)
                .hasMessageNotContaining("hunter2");
    }

    private CredentialPlugin pluginThatRuns(String script) throws IOException {
        Path program =
                Files.writeString(folder.resolve("plugin"), "#!/bin/sh\ncat >>" + folder + "/requests\n" + script);
        Directories.setMode(program, 0755);
        return new CredentialPlugin(
                new CredentialProvider(
                        program,
                        List.of("a b"),
                        Map.of("SECRET", "hunter2"),
                        VERSION,
                        List.of("*.lab.test"),
                        Duration.ofHours(1),
                        Optional.empty()),
                Optional.empty(),
                Duration.ofSeconds(3));
    }
}

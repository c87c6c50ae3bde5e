package io.nodeplane.fuzz;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import io.nodeplane.agent.config.AgentFlags;
import io.nodeplane.agent.config.AgentSettings;
import io.nodeplane.agent.source.PodFileProperties;
import io.nodeplane.core.source.ServiceFileProperties;
import io.nodeplane.daemon.config.Configuration;
import io.nodeplane.daemon.config.Flags;
import io.nodeplane.daemon.config.Settings;
import io.nodeplane.document.Document;
import io.nodeplane.document.DocumentException;
import io.nodeplane.document.YamlFile;
import io.nodeplane.kube.client.KubeconfigProperties;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** The YAML reader, and all that is read with it. A file is understood, or refused in one line that names it. */
public final class FilesTarget {
    private static final Path FILE = Path.of("input.yaml").toAbsolutePath();

    private FilesTarget() {}

    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        try {
            List<Document> documents = YamlFile.read(FILE.toString(), input);
            for (Document document : documents) {
                var _ = document.bind(JsonNode.class);
                survivesJsonAndUtf16(document.bindAsDecimal(JsonNode.class)); // There, every scalar is text.
            }
            Files.write(FILE, input);
            switch (documents.isEmpty() ? "" : documents.getFirst().text("kind")) {
                case "Pod" -> PodFileProperties.read(documents);
                case "Config" -> KubeconfigProperties.read(FILE);
                case "KubeProxyConfiguration" -> Settings.of(new Configuration(Flags.parse("--config=" + FILE)));
                case "KubeletConfiguration" -> AgentSettings.read(AgentFlags.of("a", FILE.toString()), _ -> {});
                default -> ServiceFileProperties.read(FILE);
            }
        } catch (DocumentException e) {
            assertThat(e.getMessage()).startsWith(FILE.toString()).doesNotContain("\n");
        } catch (IOException e) {
            assertThat(e.getMessage()).isNotBlank();
        }
    }

    private static void survivesJsonAndUtf16(JsonNode tree) {
        String json = tree.toString();
        // YAML forbids some characters that JSON leaves bare, and field names of over 1,024.
        if (json.length() < 1024 && json.chars().allMatch(c -> c < 0x7f)) {
            assertThatCode(() -> assertThat(YamlFile.read("JSON", json.getBytes(UTF_16))
                                    .getFirst()
                                    .bindAsDecimal(JsonNode.class))
                            .isEqualTo(tree))
                    .doesNotThrowAnyException();
        }
    }
}
